# Applies random DML, savepoints, DDL and maintenance to a table and to a heap twin, and compares
# them after every step: by a scan, and through each index.
use strict;
use warnings;

use AppendDelta::Test;
use Test::More;

seed();
my $node = new_node(
    'differential',
    fsync                  => 'off',
    'append_delta.naptime' => '1s');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE twin (id int PRIMARY KEY, k int, label text, amount numeric) USING heap;
CREATE TABLE ours (LIKE twin INCLUDING ALL) USING append_delta
    WITH (cluster_by = 'k', segment_rows = 1024, bucket_size = '64kB', overlap_threshold = 2);
CREATE INDEX ours_k ON ours (k) WHERE k % 2 = 0;

CREATE FUNCTION digest(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
    EXECUTE format('SELECT (count(*), sum(hashtext(q::text)))::text FROM (%s) q', query) INTO result;
    RETURN result;
END $$;

CREATE FUNCTION digest_by_index(query text) RETURNS text LANGUAGE sql
SET enable_seqscan = off SET append_delta.enable_scan = off RETURN digest(query);

CREATE FUNCTION compare(step text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT digest('TABLE ours') = digest('TABLE twin'), 'scan differs after ' || step;
    ASSERT digest_by_index('SELECT * FROM ours WHERE id % 4 = 0 AND id > -1')
        = digest('SELECT * FROM twin WHERE id % 4 = 0'), 'primary key differs after ' || step;
    ASSERT digest_by_index('SELECT * FROM ours WHERE k % 2 = 0 AND k < 20')
        = digest('SELECT * FROM twin WHERE k % 2 = 0 AND k < 20'), 'index differs after ' || step;
END $$;

-- Runs a statement on both tables. It must change as many rows, or fail alike.
CREATE FUNCTION on_both(statement text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE t text; changed bigint; outcomes text[];
BEGIN
    FOREACH t IN ARRAY ARRAY['twin', 'ours'] LOOP
        BEGIN
            EXECUTE replace(statement, '@', t);
            GET DIAGNOSTICS changed = ROW_COUNT;
            outcomes := outcomes || changed::text;
        EXCEPTION WHEN unique_violation OR division_by_zero THEN
            outcomes := outcomes || SQLSTATE;
        END;
    END LOOP;
    ASSERT outcomes[1] = outcomes[2], format('%s gave %s', statement, outcomes);
    PERFORM compare(statement);
END $$;
SQL

sub pick {
    my @choices = @_;
    return $choices[ rand @choices ];
}

sub new_rows {
    my $first = int rand 8000;
    my $count = pick(1, 3, 40, 999, 1001, 2500);
    my $salt  = int rand 1000;
    return <<"SQL";
SELECT i AS id, nullif((i * 7 + $salt) % 101, 50) AS k,
       CASE WHEN i % 997 = 0 THEN repeat(md5(i::text), 600) ELSE 'l' || (i + $salt) % 30 END AS label,
       (i % 500) / 4.0 AS amount
FROM generate_series($first, $first + $count - 1) i
SQL
}

sub filter {
    my $id = int rand 10_000;
    return pick("id = $id", "id BETWEEN $id AND $id + 1500", 'k = ' . $id % 101,
        'k IS NULL', "id % 13 = $id % 13", "label = 'l" . $id % 30 . q{'});
}

my $insert  = 'INSERT INTO @ (id, k, label, amount)';
my @changes = (
    sub { "$insert SELECT * FROM (" . new_rows() . ') r WHERE NOT EXISTS (SELECT FROM @ WHERE id = r.id)' },
    sub { "$insert " . new_rows() },
    sub { "$insert " . new_rows() . 'ON CONFLICT (id) DO UPDATE SET amount = @.amount + 1' },
    sub { "$insert " . new_rows() . 'ON CONFLICT DO NOTHING' },
    sub { 'UPDATE @ SET k = (k + 17) % 101, amount = amount + 0.5 WHERE ' . filter() },
    sub { 'UPDATE @ SET amount = 100 / (id % 1400) WHERE ' . filter() },
    sub { 'DELETE FROM @ WHERE ' . filter() },
    sub { 'SELECT FROM @ WHERE ' . filter() . ' FOR ' . pick('UPDATE', 'SHARE', 'KEY SHARE') },
    sub {
        'MERGE INTO @ t USING (' . new_rows() . ') r ON t.id = r.id '
          . 'WHEN MATCHED AND t.k < 30 THEN DELETE WHEN MATCHED THEN UPDATE SET label = r.label '
          . 'WHEN NOT MATCHED THEN INSERT (id, k, label) VALUES (r.id, r.k, r.label)';
    });

my $added = 0;

sub maintenance {
    my ($in_transaction) = @_;
    my @choices = (
        (q{CALL append_delta.maintain('ours')}) x 3,
        (q{CALL append_delta.optimize('ours')}) x 3,
        q{ALTER TABLE ours SET (cluster_by = '} . pick('k', 'label, id', 'amount') . q{')},
        'CLUSTER ours USING ours_pkey', 'REINDEX TABLE ours', 'ANALYZE ours');
    push @choices, ('VACUUM ours') x 3, 'VACUUM FULL ours', 'REINDEX INDEX CONCURRENTLY ours_k'
      if !$in_transaction;
    return pick(@choices);
}

sub step {
    my ($in_transaction) = @_;
    my $draw = rand;
    return 'SELECT on_both($$' . pick(@changes)->() . '$$);' if $draw < 0.7;
    if ($draw < 0.71 && $added++ < 20) {
        return "SELECT on_both('ALTER TABLE @ ADD COLUMN c$added int DEFAULT $added');";
    }
    my $statement = maintenance($in_transaction);
    return "$statement; SELECT compare(\$\$$statement\$\$);";
}

sub transaction {
    my @lines = ('BEGIN ISOLATION LEVEL ' . pick('READ COMMITTED', 'REPEATABLE READ') . ';');
    my $savepoints = 0;
    for (0 .. rand 6) {
        push @lines, 'SAVEPOINT s' . ++$savepoints . ';' if rand() < 0.3;
        push @lines, step(1);
        push @lines, 'ROLLBACK TO s' . $savepoints-- . q{; SELECT compare('a savepoint');}
          if $savepoints > 0 && rand() < 0.3;
    }
    return @lines, pick('COMMIT', 'COMMIT', 'ROLLBACK') . q{; SELECT compare('a transaction');};
}

for my $round (1 .. rounds(6)) {
    my $script = join "\n", map { rand() < 0.4 ? transaction() : step(0) } 1 .. 25;
    my ($status, undef, $errors) = $node->psql('postgres', $script);
    is($status, 0, "round $round agrees with heap") or diag $errors;
    is($node->safe_psql('postgres', q{SELECT problem FROM append_delta.verify('ours')}),
        q{}, 'and is sound');
}
cmp_ok($node->safe_psql('postgres', q{SELECT rows_rewritten FROM append_delta.clustering_info('ours')}),
    '>', 0, 'rows were moved along the way');

done_testing();
