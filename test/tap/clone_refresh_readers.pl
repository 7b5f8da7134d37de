# A table is refreshed again and again from a clone. Its readers get only whole snapshots.
use strict;
use warnings;

use AppendDelta::Test;
use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('refresh', fsync => 'off', 'append_delta.naptime' => '1s');
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE staging (k int, update_id int) USING append_delta
WITH (cluster_by = 'k', merge_mode = 'replacing', version_column = 'update_id', segment_rows = 1024);
INSERT INTO staging SELECT generate_series(1, 5000), 0;
SELECT append_delta.clone('staging', 'target');

-- Reads until it sees the last refresh, and returns how many different ones it saw.
CREATE PROCEDURE read_until(last int, INOUT seen int) LANGUAGE plpgsql AS $$
DECLARE keys bigint; low int; high int; previous int := -1;
BEGIN
    WHILE previous < last LOOP
        SELECT count(*), min(update_id), max(update_id) INTO keys, low, high FROM target;
        ASSERT keys = 5000 AND low = high AND low >= previous,
               format('%s rows of updates %s to %s', keys, low, high);
        seen := seen + (low > previous)::int;
        previous := low;
        COMMIT;
        PERFORM pg_sleep(0.001);
    END LOOP;
END $$;
SQL

my $refreshes = rounds(100);
my ($seen, $errors);
my $reader = IPC::Run::start(
    [ 'psql', '-XAt', '-c', "CALL read_until($refreshes, 0)", $node->connstr('postgres') ],
    '>', \$seen, '2>', \$errors, IPC::Run::timeout(10 * $refreshes));

$node->safe_psql('postgres', join q{}, map { <<"SQL" } 1 .. $refreshes);
INSERT INTO staging SELECT generate_series(5000, 1, -1), $_;
CALL append_delta.optimize('staging');
SELECT append_delta.clone('staging', 'target', replace => true);
SQL

ok($reader->finish, 'the reader met no error and no mixed snapshot') or diag $errors;
cmp_ok($seen, '>', 1, 'while the table changed under it');
ok( $node->poll_query_until('postgres', <<'SQL'), 'the worker frees every base but the last');
SELECT count(*) = 1 FROM pg_class c JOIN pg_am a ON a.oid = c.relam WHERE amname = 'append_delta_base'
SQL

done_testing();
