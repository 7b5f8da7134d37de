# Calls each of the extension's functions and procedures, as an ordinary role, with every kind of
# argument and from every kind of place. A call may be refused. It must not crash the server, raise
# an internal error, or change what the statement around it does.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

my $node = new_quiet_node('primary', max_parallel_workers_per_gather => 0, jit => 'off',
    init => { allows_streaming => 1 });
$node->safe_psql('postgres', <<'SQL');
CREATE ROLE ordinary LOGIN IN ROLE pg_execute_server_program;
GRANT CREATE ON SCHEMA public TO ordinary;
CREATE FOREIGN DATA WRAPPER nothing;
CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
GRANT USAGE ON FOREIGN SERVER nowhere TO ordinary;
CREATE TABLE forbidden (k int) USING append_delta;
SET ROLE ordinary;
SET default_table_access_method = append_delta;

CREATE TABLE source USING heap AS SELECT k, 'é' || k AS v FROM generate_series(1, 2200) k;
CREATE TABLE plain (k int, v text) WITH (cluster_by = 'k, v', bloom_columns = v);
CREATE INDEX plain_k ON plain (k);
CREATE TABLE merged (k int, v text) WITH (cluster_by = k, merge_mode = replacing);
CREATE TABLE parted (k int, v text) PARTITION BY RANGE (k) WITH (cluster_by = v);
CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE INDEX parted_k ON parted (k);
CREATE TABLE twin (LIKE plain INCLUDING ALL) WITH (cluster_by = 'k, v', bloom_columns = v);
CREATE TABLE curved (k int, v text) WITH (cluster_by = 'k, v', cluster_curve = hilbert);
CREATE UNLOGGED TABLE unlogged (k int, v text);
SELECT format('INSERT INTO %s SELECT * FROM source WHERE %s', name, piece)
FROM unnest('{plain, merged, parted, twin, curved, unlogged}'::text[]) name,
     unnest('{k % 2 = 0, k % 2 = 1, k < 9}'::text[]) piece \gexec
SELECT append_delta.clone('twin', 'cloned');
CREATE TABLE empty (k int) WITH (cluster_by = k);
CREATE TABLE no_columns AS SELECT FROM source;
CREATE TABLE extremes (k bigint, gone int, f float8, v text) WITH (cluster_by = 'k, f, v');
ALTER TABLE extremes DROP gone;
SELECT format($$INSERT INTO extremes SELECT %L, 'NaN', repeat('é', 300) FROM source$$, k)
FROM unnest('{-9223372036854775808, 9223372036854775807, NULL}'::bigint[]) k \gexec
CREATE TABLE childless (k int) PARTITION BY LIST (k);
CREATE TABLE mixed (k int) PARTITION BY LIST (k);
CREATE TABLE mixed_heap PARTITION OF mixed FOR VALUES IN (1) USING heap;
CREATE FOREIGN TABLE mixed_foreign PARTITION OF mixed FOR VALUES IN (2) SERVER nowhere;
CREATE TABLE mixed_ours PARTITION OF mixed DEFAULT;
CREATE VIEW a_view AS TABLE source;
CREATE MATERIALIZED VIEW filled WITH (cluster_by = k) AS TABLE source;
CREATE MATERIALIZED VIEW unfilled AS TABLE source WITH NO DATA;
CREATE SEQUENCE a_sequence;
CREATE TYPE a_type AS (k int);

-- Every call that these arguments allow. One of a type that is not listed here makes it NULL.
CREATE FUNCTION calls(relations oid[], texts text[]) RETURNS SETOF text LANGUAGE sql AS $$
WITH RECURSIVE argument (type, value) AS (
    SELECT type, format('%L::oid::%s', r, type)
    FROM unnest(relations) r, unnest('{regclass, oid}'::regtype[]) type
    UNION ALL SELECT 'text', quote_nullable(t) FROM unnest(texts) t
    UNION ALL SELECT 'boolean', unnest('{true, false}'::text[])
    UNION ALL SELECT 'boolean', 'NULL' WHERE array_position(texts, NULL) > 0
    UNION ALL SELECT 'record', unnest(ARRAY['NULL::record', 'ROW(1)', '(1, 2)::plain'])
    UNION ALL SELECT 'anyelement', unnest(ARRAY['NULL::plain', '1', '(1, 2)::plain'])
    UNION ALL SELECT 'text[]', format('ARRAY[%L]', t) FROM unnest(texts) t
    UNION ALL SELECT 'internal', 'NULL'),
call (head, types, list) AS (
    SELECT format('%s %I.%I', CASE prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END,
                  pronamespace::regnamespace, proname),
           proargtypes::oid[] || '{}', '{}'::text[]
    FROM pg_proc p JOIN pg_depend d ON (d.classid, d.objid) = (p.tableoid, p.oid)
    JOIN pg_extension e ON e.oid = d.refobjid AND d.deptype = 'e' AND extname = 'append_delta'
    UNION ALL
    SELECT head, types, list || value
    FROM call LEFT JOIN argument ON type = types[cardinality(list)]
    WHERE cardinality(list) < cardinality(types))
SELECT CASE WHEN array_position(list, NULL) IS NULL
            THEN format('%s(%s)', head, array_to_string(list, ', ')) END
FROM call WHERE cardinality(list) = cardinality(types)
$$;

-- Makes the planned call, for one row in the middle of a table. One that evaluates an index's
-- expression comes back here, and would recur until the stack is full.
CREATE TABLE planned USING heap AS SELECT 'SELECT' AS call, true AS armed;
CREATE FUNCTION call_once() RETURNS void LANGUAGE plpgsql PARALLEL SAFE SET search_path = public
AS $$
DECLARE
    stack text;
BEGIN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    IF stack !~ 'call_once\(\) line \d+ at EXECUTE' THEN
        EXECUTE coalesce((SELECT call FROM planned WHERE armed), 'SELECT');
    END IF;
END $$;
CREATE FUNCTION make_call(k int DEFAULT 0) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
AS 'BEGIN PERFORM public.call_once(); RETURN k; END';
CREATE FUNCTION poke(k int) RETURNS int IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN k = 1501 THEN make_call(k) ELSE k END;
CREATE FUNCTION poke_trigger() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM make_call(); RETURN coalesce(NEW, OLD); END';

-- Runs a script and rolls it back. Returns the table's rows in short, or the error.
CREATE FUNCTION attempt(call text, script text, name text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    outcome text := 'done';
BEGIN
    IF script <> call THEN
        UPDATE planned SET call = attempt.call;
    END IF;
    EXECUTE script;
    IF name IS NOT NULL THEN
        UPDATE planned SET armed = false;
        EXECUTE format('SELECT ''done '' || (count(*), sum(hashtext(t::text)))::text FROM %s t', name)
        INTO outcome;
    END IF;
    RAISE SQLSTATE 'UNDO0';
EXCEPTION
    WHEN SQLSTATE 'UNDO0' THEN RETURN outcome;
    WHEN OTHERS THEN RETURN SQLSTATE || ' ' || SQLERRM;
END $$;
SQL

my $neighbour = $node->background_psql('postgres');
$neighbour->query_safe(<<'SQL');
SET ROLE ordinary;
CREATE TEMP TABLE foreign_temp USING append_delta AS TABLE source;
CREATE TEMP TABLE foreign_parent (k int) PARTITION BY LIST (k) WITH (cluster_by = k);
CREATE TEMP TABLE foreign_part PARTITION OF foreign_parent DEFAULT;
SQL

sub as_ordinary {
    my ($server, $sql) = @_;
    my (undef, $output, $error) = $server->psql(
        'postgres', "SET client_min_messages = error; $sql",
        extra_params  => [ '-U', 'ordinary' ],
        on_error_stop => 0);
    return $output . $error;
}

is($node->safe_psql('postgres', q{SELECT count(*) FROM calls('{0}', '{x}') c WHERE c IS NULL}),
    0, 'there are arguments for every function');

my $all_arguments = <<'SQL';
SELECT call, outcome
FROM (SELECT calls(ARRAY(SELECT oid FROM pg_class WHERE oid >= 16384 OR relname = 'pg_class')
                   || '{0, 4294967295, NULL}', '{fresh, twin}')
      UNION SELECT calls(ARRAY['plain'::regclass, 'parted', 'mixed'],
                         ARRAY(SELECT oid::regclass::text FROM pg_class WHERE oid >= 16384)
                         || ARRAY[NULL, '', '"', 'a.b.c.d', 'pg_temp.x', 'pg_catalog.x',
                                  'pg_toast.x', repeat('é', 500)])) c (call),
     attempt(call, call) outcome
WHERE outcome LIKE 'XX%';
SQL
my $own_temp = 'CREATE TEMP TABLE own_temp USING append_delta WITH (cluster_by = k) AS TABLE source;';
is(as_ordinary($node, "$own_temp $all_arguments"), q{}, 'any arguments');
is(as_ordinary($node, "$own_temp SET default_transaction_read_only = on; $all_arguments"),
    q{}, 'in a read-only transaction');

my $insert  = 'INSERT INTO @ SELECT * FROM source';
my $copy    = q{COPY @ (k) FROM PROGRAM 'seq 2200'};
my $trigger = 'EXECUTE FUNCTION poke_trigger()';
my $index   = 'CREATE INDEX poked ON @ (poke(k))';
my $indexed = "UPDATE planned SET armed = false; $index; UPDATE planned SET armed = true";
my $parallel = q{SET LOCAL max_parallel_workers_per_gather = 1;
    SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0;
    SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL parallel_leader_participation = off};

# A script that reads leaves what it has read in the table, which is compared afterwards.
my $keep   = sub { return "CREATE TEMP TABLE seen USING heap AS $_[0]; INSERT INTO @ TABLE seen" };
my @places = (
    $keep->('SELECT k + 5000, v FROM @ WHERE poke(k) > 0'),
    $keep->('SELECT poke(k) % 3 + 5000, max(v) FROM @ GROUP BY 1'),
    $keep->('SELECT k + 5000, v FROM @ ORDER BY poke(k) DESC LIMIT 5'),
    'SET LOCAL enable_seqscan = off; SET LOCAL append_delta.enable_scan = off;'
      . $keep->('SELECT poke(k) + 5000, v FROM @ WHERE k > 1000'),
    "$parallel; " . $keep->('SELECT k + 5000, v FROM source WHERE poke(k) > 2000'),
    'SELECT poke(k) FROM @ FOR UPDATE',

    # Core fails an assertion if MOVE follows DECLARE at once in one EXECUTE.
    'DECLARE c SCROLL CURSOR FOR TABLE @; SELECT; MOVE 5 c; SELECT make_call(); MOVE ALL c; MOVE -2000 c',
    'INSERT INTO @ SELECT poke(k), v FROM source',
    'INSERT INTO @ SELECT * FROM source RETURNING poke(k)',
    'UPDATE @ SET v = poke(k) WHERE k BETWEEN 1490 AND 1510',
    'DELETE FROM @ WHERE k BETWEEN 1490 AND 1510 RETURNING poke(k)',
    "ALTER TABLE @ ALTER v SET DEFAULT poke(1501 + (random() * 0)::int);
     COPY @ (k) FROM PROGRAM 'seq 2'",
    "ALTER TABLE @ ADD CHECK (poke(k) > 0) NOT VALID; $copy",
    "ALTER TABLE @ SET (deduplicate_inserts); $copy WHERE poke(k) > 0",
    "CREATE TRIGGER t BEFORE UPDATE ON @ FOR EACH ROW WHEN (OLD.k = 1501) $trigger;
     UPDATE @ SET v = 1 WHERE k BETWEEN 1490 AND 1510",
    "CREATE TRIGGER t AFTER INSERT ON @ FOR EACH ROW WHEN (NEW.k = 1501) $trigger; $insert",
    "CREATE TRIGGER t BEFORE TRUNCATE ON @ $trigger; TRUNCATE @",
    "CREATE TRIGGER t AFTER TRUNCATE ON @ $trigger; TRUNCATE @",
    "CREATE CONSTRAINT TRIGGER t AFTER DELETE ON @ INITIALLY DEFERRED
     FOR EACH ROW WHEN (OLD.k = 1501) $trigger;
     DELETE FROM @ WHERE k BETWEEN 1490 AND 1510; SELECT make_call(); SET CONSTRAINTS ALL IMMEDIATE",
    "$index; SET LOCAL enable_seqscan = off; DELETE FROM @ WHERE poke(k) > 2000",
    "$indexed; $insert",
    "$indexed; ANALYZE @",
    "$indexed; CLUSTER @ USING poked",
    "$indexed; SELECT append_delta.clone('twin', '\@', true)",
    "$indexed; SELECT append_delta.verify('\@')",
    'CREATE MATERIALIZED VIEW m USING append_delta AS SELECT poke(k) FROM @',
    'ALTER TABLE @ ADD CHECK (poke(k) > 0)',
    'ALTER TABLE @ ADD more int GENERATED ALWAYS AS (poke(k)) STORED',
    'ALTER TABLE @ ALTER v TYPE bigint USING poke(k)',
    'ALTER TABLE @ ALTER k TYPE text USING poke(k)',
    'ALTER TABLE @ ALTER v TYPE int[] USING ARRAY[poke(k)]',
    'ALTER TABLE @ ALTER v TYPE numeric USING poke(k), SET ACCESS METHOD heap');

my @tables = ($ENV{SOAK} // 1) > 1 ? qw(plain merged parted) : qw(plain);

for my $place (@places) {
    for my $table (@tables) {
        my $script = $place =~ s/@/$table/gr;
        is(as_ordinary($node, <<"SQL"), q{}, $script =~ s/\s+/ /gr);
SELECT attempt('SELECT', \$\$$script\$\$, '$table') AS undisturbed \\gset
SELECT call, outcome
FROM (SELECT calls(ARRAY['$table'::regclass], '{fresh}')
      UNION SELECT \$\$SELECT append_delta.clone('twin', '$table', true)\$\$) c (call),
     attempt(call, \$\$$script\$\$, '$table') outcome
WHERE :'undisturbed' LIKE 'done%'
  AND (outcome LIKE 'XX%' OR outcome LIKE 'done%' AND outcome <> :'undisturbed')
UNION ALL SELECT 'the script fails', :'undisturbed'
WHERE '$table' = 'plain' AND :'undisturbed' !~ '^done'
UNION ALL SELECT 'no call is made', outcome FROM attempt('SELECT 1 / 0', \$\$$script\$\$) outcome
WHERE '$table' = 'plain' AND outcome = 'done' AND \$\$$script\$\$ !~ 'verify';
SQL
    }
}

# Tables that are still being filled
my $new_table = q{(SELECT max(oid) FROM pg_class WHERE relkind IN ('r', 'm'))};
for my $script (
    'CREATE TABLE new USING append_delta WITH (cluster_by = k) AS SELECT poke(k) AS k FROM source',
    'CREATE MATERIALIZED VIEW new USING append_delta AS SELECT poke(k) FROM source',
    'ALTER TABLE plain ADD more int GENERATED ALWAYS AS (poke(k)) STORED')
{
    is(as_ordinary($node, <<"SQL"), q{}, "its own target: $script");
SELECT call, outcome FROM calls('{0}', '{fresh}') call,
     attempt(format('DO \$do\$ BEGIN EXECUTE replace(%L, %L, quote_literal(%s)); END \$do\$',
                    call, '''0''', \$\$$new_table\$\$), '$script') outcome
WHERE outcome LIKE 'XX%';
SQL
}

# Places that commit, so that nothing can be rolled back
my $committing = <<'SQL';
CREATE TABLE lasting (k int, v text) USING append_delta WITH (cluster_by = k);
INSERT INTO lasting SELECT * FROM source WHERE k > 1000;
CREATE INDEX lasting_poked ON lasting (poke(k));
CREATE CONSTRAINT TRIGGER t AFTER UPDATE ON lasting INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION poke_trigger();
\set VERBOSITY verbose
SELECT format('UPDATE planned SET call = %L', call),
       'REINDEX INDEX CONCURRENTLY lasting_poked',
       'DROP INDEX IF EXISTS lasting_poked_ccnew',
       'VACUUM (FULL, ANALYZE) lasting',
       'UPDATE lasting SET v = v WHERE k = 1501',
       'DECLARE c CURSOR WITH HOLD FOR SELECT poke(k) FROM lasting', 'CLOSE ALL',
       format('DO $$ DECLARE r record; BEGIN FOR r IN SELECT FROM lasting LIMIT 2 LOOP %s; COMMIT;
               END LOOP; END $$', regexp_replace(call, '^SELECT', 'PERFORM'))
FROM calls(ARRAY['lasting'::regclass], '{fresh}') call \gexec
UPDATE planned SET call = 'SELECT';
SELECT 'rows', count(*), (SELECT count(*) FROM append_delta.verify('lasting')) FROM lasting;
SQL
my $printed = as_ordinary($node, $committing);
like($printed, qr/^rows\|1200\|0/m, 'statements that commit keep the rows');
unlike($printed, qr/ERROR: +XX/, 'and raise no internal error');

$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
is(as_ordinary($standby, $all_arguments), q{}, 'on a standby');

$neighbour->quit;
done_testing();
