/* Gives utility statements our options and our rules. */
#ifndef APPEND_DELTA_DDL_DDL_H
#define APPEND_DELTA_DDL_DDL_H

extern void ddl_init(void);

#endif
