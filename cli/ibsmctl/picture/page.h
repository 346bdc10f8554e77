/* The files of page/, which the build turns into strings. */
#ifndef CLI_IBSMCTL_PICTURE_PAGE_H
#define CLI_IBSMCTL_PICTURE_PAGE_H

extern const char page_html[], page_style[], page_script[];

#endif
