# Writes ORDER BY, LIMIT and DISTINCT ON for a query whose columns are c0, c1 and so on. Rows that
# tie are alike, or are all kept, or lose the columns in which they differ.
package AppendDelta::RandomLimit;

use strict;
use warnings;

use AppendDelta::Chance qw(pick chance);
use AppendDelta::RandomColumns qw(column_of);
use AppendDelta::RandomIdentity qw(late_constant);
use AppendDelta::RandomWindow qw(direction);
use Exporter qw(import);

our @EXPORT_OK = qw(total_order some_rows first_keys set_of sorted_rows);

sub total_order {
    my ($classes, $prefix) = @_;
    return ' ORDER BY ' . join ', ', map { ($prefix ? "$prefix.c$_" : $_ + 1) . direction() } 0 .. $#{$classes};
}

sub row_count {
    my ($outer) = @_;
    my $count   = pick(0, 1, 1, 2, 2, 3, 3, 5, 20, 2100);
    my $column  = chance(0.15) && column_of($outer // [], 'key');
    return "(coalesce($column % 4, 1))" if $column;
    return chance(0.15) ? '(' . late_constant('int', $count) . ')' : $count;
}

sub limit {
    my ($outer) = @_;
    my ($count, $offset) = map { row_count($outer) } 1, 2;
    return pick((" LIMIT $count") x 4, " LIMIT $count OFFSET 2", " LIMIT $count OFFSET $offset", " OFFSET $offset",
        " OFFSET 1 FETCH FIRST $count ROWS WITH TIES");
}

# Clauses to follow a query. $outer are the columns of the queries around it.
sub some_rows {
    my ($classes, $outer) = @_;
    return total_order(['key']) . ' FETCH FIRST ' . row_count($outer) . ' ROWS WITH TIES' if chance(0.15);
    return total_order($classes) . limit($outer);
}

# The first column of the rows that come first by it.
sub first_keys {
    my ($query) = @_;
    return "SELECT c0 FROM ($query" . total_order(['key']) . limit() . ') q';
}

# A call that returns up to two rows, and often none. The value is no array.
sub set_of {
    my ($value, $key) = @_;
    return "unnest((ARRAY[$value, " . pick($value, 'NULL') . "])[1:$key % 3])";
}

# A query's rows, or the first of each key, with a set that is expanded only after they are sorted.
sub sorted_rows {
    my ($query, $classes, $outer) = @_;
    my @targets = map { "q.c$_" } 0 .. $#{$classes};
    $targets[-1] = set_of($targets[-1], 'q.c0') . " AS c$#targets" if $classes->[-1] ne 'list' && chance(0.6);
    return join '', 'SELECT ', chance(0.7) ? 'DISTINCT ON (q.c0) ' : '', join(', ', @targets), " FROM ($query) q",
      total_order($classes, 'q'), chance(0.8) ? limit($outer) : '';
}

1;
