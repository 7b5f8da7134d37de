/* Every difference between PostgreSQL 15, 16, 17 and 18 that this library meets. */
#ifndef APPEND_DELTA_COMPAT_H
#define APPEND_DELTA_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "append_delta supports PostgreSQL 15 to 18"
#endif

#if SIZEOF_VOID_P != 8 || defined(WORDS_BIGENDIAN)
#error "append_delta needs a 64-bit little-endian machine"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/* Storage and the table access method */

#if PG_VERSION_NUM >= 160000
#define compat_zero_extend(file, start, blocks)                                                    \
    smgrzeroextend(file, MAIN_FORKNUM, start, (int)(blocks), false)
#define compat_fill_reuse_record(record, rel, horizon)                                             \
    ((record).locator = (rel)->rd_locator, (record).snapshotConflictHorizon = (horizon))
#define compat_file_locator(rel) ((rel)->rd_locator)
#define compat_assume_new_file(rel) RelationAssumeNewRelfilelocator(rel)
#define compat_new_file_subid(rel) ((rel)->rd_newRelfilelocatorSubid)
#define compat_first_file_subid(rel) ((rel)->rd_firstRelfilelocatorSubid)
#define COMPAT_UPDATE_INDEXES TU_UpdateIndexes
#define COMPAT_ALL_INDEXES TU_All
#define COMPAT_NO_INDEXES TU_None
#define compat_sort_next_datum(sort, value, is_null)                                               \
    tuplesort_getdatum(sort, true, false, value, is_null, NULL)
#define compat_vacuum_info_table(info, rel) ((info).heaprel = (rel))
#else
#define RelFileLocator RelFileNode
#define relation_set_new_filelocator relation_set_new_filenode
#define compat_zero_extend(file, start, blocks)                                                    \
    do {                                                                                           \
        static PGAlignedBlock zeros;                                                               \
        for (BlockNumber added = 0; added < (blocks); added++)                                     \
            smgrextend(file, MAIN_FORKNUM, (start) + added, zeros.data, false);                    \
    } while (0)
#define compat_fill_reuse_record(record, rel, horizon)                                             \
    ((record).node = (rel)->rd_node, (record).latestRemovedFullXid = (horizon))
#define compat_file_locator(rel) ((rel)->rd_node)
#define compat_assume_new_file(rel) RelationAssumeNewRelfilenode(rel)
#define compat_new_file_subid(rel) ((rel)->rd_newRelfilenodeSubid)
#define compat_first_file_subid(rel) ((rel)->rd_firstRelfilenodeSubid)
#define COMPAT_UPDATE_INDEXES bool
#define COMPAT_ALL_INDEXES true
#define COMPAT_NO_INDEXES false
#define compat_sort_next_datum(sort, value, is_null)                                               \
    tuplesort_getdatum(sort, true, value, is_null, NULL)
#define compat_vacuum_info_table(info, rel) ((void)0)
#endif

/* Adds new blocks to pg_stat_io. */
#if PG_VERSION_NUM >= 180000
#define compat_count_extends(object, blocks)                                                       \
    pgstat_count_io_op(object, IOCONTEXT_NORMAL, IOOP_EXTEND, 1, (uint64)(blocks)*BLCKSZ)
#elif PG_VERSION_NUM >= 160000
#define compat_count_extends(object, blocks)                                                       \
    pgstat_count_io_op_n(object, IOCONTEXT_NORMAL, IOOP_EXTEND, blocks)
#else
#define compat_count_extends(object, blocks) ((void)0)
#endif

/* The table's option vacuum_truncate, or else the setting of that name. */
#if PG_VERSION_NUM >= 180000
#define compat_vacuum_truncates(rel)                                                               \
    ((rel)->rd_options != NULL && ((StdRdOptions *)(rel)->rd_options)->vacuum_truncate_set         \
         ? ((StdRdOptions *)(rel)->rd_options)->vacuum_truncate                                    \
         : vacuum_truncate)
#else
#define compat_vacuum_truncates(rel)                                                               \
    ((rel)->rd_options == NULL || ((StdRdOptions *)(rel)->rd_options)->vacuum_truncate)
#endif

/* ANALYZE gets its blocks from a read stream; slots say whether their row is this transaction's. */
#define COMPAT_ANALYZE_STREAM (PG_VERSION_NUM >= 170000)
#define COMPAT_SLOT_KNOWS_OWN_ROW (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 170000
#define compat_index_insert_cleanup(index, info) index_insert_cleanup(index, info)
#else
#define compat_index_insert_cleanup(index, info) ((void)0)
#endif

/* The access method, not the executor, walks the bitmap of a bitmap scan. */
#define COMPAT_BITMAP_ITERATOR (PG_VERSION_NUM >= 180000)

#if PG_VERSION_NUM >= 180000
#define compat_index_begin(rel, index, snapshot, keys)                                             \
    index_beginscan(rel, index, snapshot, NULL, keys, 0)
#define compat_bitmap_index_begin(index, snapshot, keys)                                           \
    index_beginscan_bitmap(index, snapshot, NULL, keys)
#define COMPAT_EXTRA_PARAMETER , Size extra
#define COMPAT_EXTRA_ARGUMENT , extra
#define compat_form_minimal_tuple(desc, values, nulls)                                             \
    heap_form_minimal_tuple(desc, values, nulls, 0)
#define compat_try_wait_for_xid(xid) ConditionalXactLockTableWait(xid, false)
#define compat_vacuum_delay() vacuum_delay_point(false)
#define compat_report_vacuum(rel, live, dead, start)                                               \
    pgstat_report_vacuum(RelationGetRelid(rel), false, live, dead, start)
#define compat_update_relstats(rel, pages, rows, has_index, xid, multi)                            \
    vac_update_relstats(rel, pages, rows, 0, 0, has_index, xid, multi, NULL, NULL, false)
#else
#define compat_index_begin(rel, index, snapshot, keys)                                             \
    index_beginscan(rel, index, snapshot, keys, 0)
#define compat_bitmap_index_begin(index, snapshot, keys)                                           \
    index_beginscan_bitmap(index, snapshot, keys)
#define COMPAT_EXTRA_PARAMETER
#define COMPAT_EXTRA_ARGUMENT
#define compat_form_minimal_tuple(desc, values, nulls) heap_form_minimal_tuple(desc, values, nulls)
#define compat_try_wait_for_xid(xid) ConditionalXactLockTableWait(xid)
#define compat_vacuum_delay() vacuum_delay_point()
#define compat_report_vacuum(rel, live, dead, start)                                               \
    ((void)(start), pgstat_report_vacuum(RelationGetRelid(rel), false, live, dead))
#define compat_update_relstats(rel, pages, rows, has_index, xid, multi)                            \
    vac_update_relstats(rel, pages, rows, 0, has_index, xid, multi, NULL, NULL, false)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_count_update(rel) pgstat_count_heap_update(rel, false, false)
#else
#define compat_count_update(rel) pgstat_count_heap_update(rel, false)
#endif

/* Walks over a private bitmap. A lossy block has a count of -1. */
#if PG_VERSION_NUM >= 180000
#define CompatBitmapIterator TBMPrivateIterator
#define compat_bitmap_begin(bitmap) tbm_begin_private_iterate(bitmap)
#define compat_bitmap_next(iterator, room) (tbm_private_iterate(iterator, room) ? (room) : NULL)
#define compat_bitmap_offsets(page, to)                                                            \
    ((page)->lossy ? -1 : tbm_extract_page_tuple(page, to, lengthof(to)))
#define compat_bitmap_end(iterator) tbm_end_private_iterate(iterator)
#else
#define CompatBitmapIterator TBMIterator
#define compat_bitmap_begin(bitmap) tbm_begin_iterate(bitmap)
#define compat_bitmap_next(iterator, room) ((void)(room), tbm_iterate(iterator))
#define compat_bitmap_offsets(page, to)                                                            \
    (memcpy(to, (page)->offsets, Max((page)->ntuples, 0) * sizeof(OffsetNumber)), (page)->ntuples)
#define compat_bitmap_end(iterator) tbm_end_iterate(iterator)
#endif

/* From 16, the privileges that a query needs are listed apart from its range table. */
#if PG_VERSION_NUM >= 160000
#define compat_has_permissions(entry) ((entry)->perminfoindex != 0)
#define compat_query_permissions(query, entry) getRTEPermissionInfo((query)->rteperminfos, entry)
#define compat_plan_permissions(plan, entry) getRTEPermissionInfo((plan)->permInfos, entry)
#define compat_take_permissions(query, parser) ((query)->rteperminfos = (parser)->p_rteperminfos)
#else
#define compat_has_permissions(entry) ((entry)->requiredPerms != 0)
#define compat_query_permissions(query, entry) (entry)
#define compat_plan_permissions(plan, entry) (entry)
#define compat_take_permissions(query, parser) ((void)0)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_item_permissions(item) ((item)->p_perminfo)
#define compat_check_permissions(parser)                                                           \
    ExecCheckPermissions((parser)->p_rtable, (parser)->p_rteperminfos, true)
#else
#define compat_item_permissions(item) ((item)->p_rte)
#define compat_check_permissions(parser) ExecCheckRTPerms((parser)->p_rtable, true)
#endif

/* Options and utility statements */

/* Memory for the "extra" of a setting's check hook, or NULL. */
#if PG_VERSION_NUM >= 160000
#define compat_setting_extra(size) guc_malloc(LOG, size)
#else
#define compat_setting_extra(size) malloc(size)
#endif

#define PARTITIONED_TABLES_HAVE_METHODS (PG_VERSION_NUM >= 170000)

#if PG_VERSION_NUM >= 170000
#define compat_partitioned_has_method(relid) (OidIsValid(relid) && OidIsValid(get_rel_relam(relid)))
#define COMPAT_AT_SET_EXPRESSION AT_SetExpression
#else
#define compat_partitioned_has_method(relid) false
#define COMPAT_AT_SET_EXPRESSION ((AlterTableType)-1)
#endif

#if PG_VERSION_NUM >= 180000
#define compat_column_is_virtual(column) ((column)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
/* A NOT NULL constraint may be NOT VALID. */
#define compat_column_has_no_nulls(rel, column)                                                    \
    ((column)->attnotnull &&                                                                       \
     TupleDescCompactAttr(RelationGetDescr(rel), (column)->attnum - 1)->attnullability !=          \
         ATTNULLABLE_INVALID)
#else
#define compat_column_is_virtual(column) false
#define compat_column_has_no_nulls(rel, column) ((column)->attnotnull)
#endif

#if PG_VERSION_NUM >= 180000
#define compat_store_default(rel, column, value) StoreAttrDefault(rel, column, value, false)
#define compat_copy_enforcement(constraint, check) ((constraint)->is_enforced = (check)->ccenforced)
#else
#define compat_store_default(rel, column, value) StoreAttrDefault(rel, column, value, false, false)
#define compat_copy_enforcement(constraint, check) ((void)0)
#endif

/* Since 15.9, 16.5 and 17.1, whoever updates a pg_class row locks out in-place updates. */
#if PG_VERSION_NUM >= 170001 || (PG_VERSION_NUM >= 160005 && PG_VERSION_NUM < 170000) ||           \
    (PG_VERSION_NUM >= 150009 && PG_VERSION_NUM < 160000)
#define compat_class_row_lock(relid) SearchSysCacheLockedCopy1(RELOID, ObjectIdGetDatum(relid))
#define compat_class_row_unlock(catalog, tid) UnlockTuple(catalog, tid, InplaceUpdateTupleLock)
#else
#define compat_class_row_lock(relid) SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid))
#define compat_class_row_unlock(catalog, tid) ((void)0)
#endif

/* Maintenance */

#if PG_VERSION_NUM >= 160000
#define compat_relation_locator(rel) (&(rel)->rd_locator)
#define compat_relation_file(rel) ((rel)->rd_locator.relNumber)
#define compat_owns_relation(relid, role) object_ownercheck(RelationRelationId, relid, role)
#else
#define compat_relation_locator(rel) (&(rel)->rd_node)
#define compat_relation_file(rel) ((rel)->rd_node.relNode)
#define compat_owns_relation(relid, role) pg_class_ownercheck(relid, role)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_failsafe_is_due(xid, multi)                                                         \
    vacuum_xid_failsafe_check(&(struct VacuumCutoffs){.relfrozenxid = (xid), .relminmxid = (multi)})
#define compat_announce_failsafe() (VacuumFailsafeActive = true)
#else
#define compat_failsafe_is_due(xid, multi) vacuum_xid_failsafe_check(xid, multi)
#define compat_announce_failsafe() ((void)0)
#endif

#if PG_VERSION_NUM >= 170000
#define COMPAT_WAIT_BUFFER_PIN WAIT_EVENT_BUFFER_PIN
#else
#define COMPAT_WAIT_BUFFER_PIN PG_WAIT_BUFFER_PIN
#endif

#if PG_VERSION_NUM >= 160000
#define compat_all_settings(count) get_guc_variables(count)
#else
#define compat_all_settings(count) (*(count) = GetNumConfigOptions(), get_guc_variables())
#endif

#if PG_VERSION_NUM >= 180000
#define compat_publishes_generated_identity(desc) ((desc).gencols_valid_for_delete)
#else
#define compat_publishes_generated_identity(desc) true
#endif

/* The arguments of index_create() between the operator classes and the index's own options. */
#if PG_VERSION_NUM >= 170000
#define COMPAT_INDEX_COLUMN_OPTIONS(info, of_classes, flags) (of_classes), (flags), NULL
#else
#define COMPAT_INDEX_COLUMN_OPTIONS(info, of_classes, flags)                                       \
    ((info)->ii_OpclassOptions = (of_classes), (flags))
#endif

#if PG_VERSION_NUM >= 180000
#define compat_clear_visibility_counts(class) ((class)->relallvisible = (class)->relallfrozen = 0)
#else
#define compat_clear_visibility_counts(class) ((class)->relallvisible = 0)
#endif

/* Scans */

/* The list that says which columns of which tables a planned statement reads. */
#if PG_VERSION_NUM >= 160000
#define CompatPermission RTEPermissionInfo
#define compat_permissions(statement) ((statement)->permInfos)
#else
#define CompatPermission RangeTblEntry
#define compat_permissions(statement) ((statement)->rtable)
#endif

#if PG_VERSION_NUM >= 180000
#define COMPAT_RUN_ONCE_PARAMETER
#define COMPAT_RUN_ONCE_ARGUMENT
#define compat_run_executor(query) ExecutorRun(query, ForwardScanDirection, 0)
#else
#define COMPAT_RUN_ONCE_PARAMETER , bool once
#define COMPAT_RUN_ONCE_ARGUMENT , once
#define compat_run_executor(query) ExecutorRun(query, ForwardScanDirection, 0, true)
#endif

/* From 17, the planner answers IS NULL from a column's NOT NULL constraint. */
#if PG_VERSION_NUM >= 170000
#define compat_forget_not_null(rel) ((rel)->notnullattnums = NULL)
#else
#define compat_forget_not_null(rel) ((void)(rel))
#endif

/* Catalog columns that describe a locale; 0 where there is none. */
#if PG_VERSION_NUM >= 170000
#define COMPAT_DATABASE_LOCALE Anum_pg_database_datlocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colllocale
#else
#define COMPAT_DATABASE_LOCALE Anum_pg_database_daticulocale
#define COMPAT_COLLATION_LOCALE Anum_pg_collation_colliculocale
#endif
#if PG_VERSION_NUM >= 160000
#define COMPAT_DATABASE_RULES Anum_pg_database_daticurules
#define COMPAT_COLLATION_RULES Anum_pg_collation_collicurules
#else
#define COMPAT_DATABASE_RULES 0
#define COMPAT_COLLATION_RULES 0
#endif

#if PG_VERSION_NUM >= 160000
#define COMPAT_ROWS_RETURNED counts.tuples_returned
#else
#define COMPAT_ROWS_RETURNED t_counts.t_tuples_returned
#endif
#define compat_count_rows_returned(rel, rows)                                                      \
    do {                                                                                           \
        if (pgstat_should_count_relation(rel))                                                     \
            (rel)->pgstat_info->COMPAT_ROWS_RETURNED += (rows);                                    \
    } while (0)

/* 18 counts the nodes that settings switch off; older versions add a penalty to their cost. */
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#define compat_disable_path(path) ((path)->disabled_nodes++)
#define compat_cost_sort(path, root, rows, width)                                                  \
    cost_sort(path, root, NIL, 0, 0, rows, width, 0, work_mem, -1)
#define compat_pathkey_strategy(key)                                                               \
    ((key)->pk_cmptype == COMPARE_LT ? BTLessStrategyNumber : BTGreaterStrategyNumber)
#else
#define compat_disable_path(path)                                                                  \
    ((path)->startup_cost += disable_cost, (path)->total_cost += disable_cost)
#define compat_cost_sort(path, root, rows, width)                                                  \
    cost_sort(path, root, NIL, 0, rows, width, 0, work_mem, -1)
#define compat_pathkey_strategy(key) ((int16)(key)->pk_strategy)
#endif

#if PG_VERSION_NUM >= 160000
#define compat_expression_pathkey(root, expr, op, relids)                                          \
    build_expression_pathkey(root, expr, op, relids, false)
#else
#define compat_expression_pathkey(root, expr, op, relids)                                          \
    build_expression_pathkey(root, expr, NULL, op, relids, false)
#endif

/* Before 18, a bitmap scan prefetches the blocks that its TIDs name from the real file. */
#if PG_VERSION_NUM >= 180000
#define COMPAT_BITMAP_PREFETCHES false
#define compat_stop_bitmap_prefetch(state) ((void)(state))
#else
#define COMPAT_BITMAP_PREFETCHES true
#define compat_stop_bitmap_prefetch(state) ((state)->prefetch_maximum = 0)
#endif

#if PG_VERSION_NUM >= 180000
#define compat_collation_is_c(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define compat_collation_is_c(collation) lc_collate_is_c(collation)
#endif

/* Aggregation */

#if PG_VERSION_NUM >= 160000
#define compat_function_aclcheck(function, role, mode)                                             \
    object_aclcheck(ProcedureRelationId, function, role, mode)
#define compat_schema_aclcheck(schema, role, mode)                                                 \
    object_aclcheck(NamespaceRelationId, schema, role, mode)
#else
#define compat_schema_aclcheck(schema, role, mode) pg_namespace_aclcheck(schema, role, mode)
#define compat_function_aclcheck(function, role, mode) pg_proc_aclcheck(function, role, mode)
#endif

/* The vector executor and its planner */

#if PG_VERSION_NUM >= 170000
#define compat_merge_join_conditions(plan) ((plan)->mergeJoinConditions)
#else
#define compat_merge_join_conditions(plan) NIL
#endif

#if PG_VERSION_NUM >= 180000
#define compat_matching_subplans(state) ExecFindMatchingSubPlans(state, false, NULL)
#define compat_join_is_right_semi(type) ((type) == JOIN_RIGHT_SEMI)
#define compat_path_inherit_disabled(path, input) ((path)->disabled_nodes = (input)->disabled_nodes)
/* How an Append prunes, as a copy that it alone uses; or NULL. */
#define compat_append_own_pruning(statement, append)                                               \
    ((append)->part_prune_index < 0                                                                \
         ? NULL                                                                                    \
         : ((statement)->partPruneInfos = lappend(                                                 \
                (statement)->partPruneInfos,                                                       \
                copyObject(list_nth((statement)->partPruneInfos, (append)->part_prune_index))),    \
            (append)->part_prune_index = list_length((statement)->partPruneInfos) - 1,             \
            llast((statement)->partPruneInfos)))
#define compat_append_pruning(statement, append)                                                   \
    ((append)->part_prune_index < 0                                                                \
         ? NULL                                                                                    \
         : list_nth((statement)->partPruneInfos, (append)->part_prune_index))
#else
#define compat_matching_subplans(state) ExecFindMatchingSubPlans(state, false)
#define compat_join_is_right_semi(type) false
#define compat_path_inherit_disabled(path, input) ((void)0)
#define compat_append_pruning(statement, append) ((append)->part_prune_info)
#define compat_append_own_pruning(statement, append) ((append)->part_prune_info)
#endif

/* PostgreSQL 18 keeps pruning apart from the nodes, and gives a SetOp two inputs. */
#if PG_VERSION_NUM >= 180000
#define compat_append_never_prunes(append) ((append)->part_prune_index = -1)
#define compat_allow_opening_pruned(statement)                                                     \
    ((statement)->unprunableRelids =                                                               \
         bms_add_range((statement)->unprunableRelids, 1, list_length((statement)->rtable)))
#define compat_merge_append_prunes(plan) (((MergeAppend *)(plan))->part_prune_index >= 0)
#define compat_set_op_columns(plan) ((plan)->cmpColIdx)
#define compat_set_op_operators(plan) ((plan)->cmpOperators)
#else
#define compat_append_never_prunes(append) ((void)0)
#define compat_allow_opening_pruned(statement) ((void)0)
#define compat_merge_append_prunes(plan) (((MergeAppend *)(plan))->part_prune_info != NULL)
#define compat_set_op_columns(plan) ((plan)->dupColIdx)
#define compat_set_op_operators(plan) ((plan)->dupOperators)
#endif

/* PostgreSQL 18 keeps statistics of parallel workers. */
#if PG_VERSION_NUM >= 180000
#define compat_count_workers(estate, wanted, launched)                                             \
    ((estate)->es_parallel_workers_to_launch += (wanted),                                          \
     (estate)->es_parallel_workers_launched += (launched))
#else
#define compat_count_workers(estate, wanted, launched) ((void)0)
#endif

#endif
