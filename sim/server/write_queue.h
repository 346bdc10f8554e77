/*
 * The MADs that a program has written to a umad device, on their way to the lab. The queue is in
 * memory that both map, so a write costs no system call while the lab is awake, much as a write to
 * an adapter costs no switch to another process. One thread adds at a time, and the lab removes.
 */
#ifndef SIM_SERVER_WRITE_QUEUE_H
#define SIM_SERVER_WRITE_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An ib_user_mad with one MAD. */
enum { WRITE_QUEUE_MAX_BYTES = 64 + 256 };

struct write_queue;

/* The lab creates the queue of an open file, and the program maps it. NULL with errno set. */
struct write_queue *write_queue_map(const char *folder, uint32_t file, bool creates);
/* NULL is allowed. */
void write_queue_unmap(struct write_queue *queue);
void write_queue_remove_file(const char *folder, uint32_t file);

enum write_queue_result { WRITE_QUEUED, WRITE_QUEUED_FOR_SLEEPING_LAB, WRITE_QUEUE_FULL };

/* The program has to wake a sleeping lab, with a byte on the device's socket. */
enum write_queue_result write_queue_add(struct write_queue *queue, const void *header,
					size_t header_bytes, const void *mad, size_t mad_bytes);
/* Copies the oldest write and returns its length. With none, 0: the lab then counts as asleep. */
size_t write_queue_take(struct write_queue *queue, uint8_t bytes[WRITE_QUEUE_MAX_BYTES]);

#endif
