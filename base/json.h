/*
 * Jansson, with our conventions. GUIDs are hexadecimal strings, since most JSON readers lose
 * 64-bit numbers.
 */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* "0x0002c90200000020" */
json_t *json_guid(uint64_t guid);
/* False unless value is such a string. */
bool json_to_guid(const json_t *value, uint64_t *guid);
/* A printable copy of any bytes, which json_string() might refuse; null for NULL. */
json_t *json_text(const char *text);

/* These add a member to an object, which takes value over. */
void json_put(json_t *object, const char *key, json_t *value);
void json_put_text(json_t *object, const char *key, const char *text);
/* A count above INT64_MAX, Jansson's largest integer, is written as INT64_MAX. */
void json_put_count(json_t *object, const char *key, uint64_t count);
void json_put_real(json_t *object, const char *key, double number);
void json_put_flag(json_t *object, const char *key, bool flag);

/* Members of an object. What is missing, or of another type, reads as "", 0 or false. */
const char *json_get_text(const json_t *object, const char *key);
json_int_t json_get_integer(const json_t *object, const char *key);
double json_get_number(const json_t *object, const char *key);
bool json_get_flag(const json_t *object, const char *key);
uint64_t json_get_guid(const json_t *object, const char *key);

#endif
