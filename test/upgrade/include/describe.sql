-- Prints everything that the catalogs say of the extension's objects, in an order that OIDs do
-- not affect.
WITH members AS (
    SELECT classid, objid
    FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'append_delta')
      AND pg_describe_object(classid, objid, 0) !~ '\.base_\d')  -- the files that clones share
SELECT concat_ws(E'\n', pg_describe_object(classid, objid, 0),
    obj_description(objid, classid::regclass::name),
    (SELECT initprivs FROM pg_init_privs WHERE (classoid, objoid) = (classid, objid)),
    (SELECT concat_ws(' ', pg_get_functiondef(oid), proacl)
     FROM pg_proc WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat_ws(' ', amhandler, amtype) FROM pg_am WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat_ws(' ', evtevent, evtfoid::regproc, evtenabled, evttags)
     FROM pg_event_trigger WHERE (tableoid, oid) = (classid, objid)),
    (SELECT concat_ws(E'\n', relkind, relacl, reloptions, relrowsecurity, pg_get_viewdef(c.oid),
         (SELECT amname FROM pg_am WHERE oid = relam),
         (SELECT extcondition[array_position(extconfig, c.oid)]
          FROM pg_extension WHERE extname = 'append_delta'),
         ARRAY(SELECT (attname, format_type(atttypid, atttypmod), attnotnull, attacl)::text
               FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
         ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid ORDER BY 1),
         ARRAY(SELECT pg_get_triggerdef(oid) || tgenabled::text
               FROM pg_trigger WHERE tgrelid = c.oid ORDER BY 1),
         ARRAY(SELECT p::text FROM pg_policies p WHERE tablename = relname ORDER BY 1))
     FROM pg_class c WHERE (tableoid, oid) = (classid, objid)))
FROM members
UNION ALL
SELECT concat_ws(' ', 'extension', extversion, nspacl)
FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace
WHERE extname = 'append_delta'
ORDER BY 1;
