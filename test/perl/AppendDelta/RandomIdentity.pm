# Writes a value in a way that keeps it, but restricts where and when a plan may compute it.
package AppendDelta::RandomIdentity;

use strict;
use warnings;

use AppendDelta::Chance qw(pick chance);
use Exporter qw(import);

our @EXPORT_OK = qw(disguised maybe_disguised late_constant);

# A cast to a domain cannot run in a worker. The others could fail, for all that a planner knows.
my @INTEGER = ('(#)::checked::bigint', '(# * 3 / 3)', '(#)::text::bigint');
my %FORMS   = (
    key   => \@INTEGER,
    int   => \@INTEGER,
    num   => [ '(#)::amount', '(#)::numeric(12, 2)' ],
    text  => [ '(#)::label',  'substr(#, 1, 999)' ],
    loose => ['(# * 1)']);

sub disguised {
    my ($class, $value) = @_;
    return pick(('same_in_leader(#)') x 2, @{ $FORMS{$class} // [] }) =~ s/#/$value/r;
}

sub maybe_disguised {
    my ($share, $class, $value) = @_;
    return chance($share) ? disguised($class, $value) : $value;
}

# Most of these are known only once the query runs.
sub late_constant {
    my ($class, $constant) = @_;
    return pick(("(SELECT $constant)") x 2, "(SELECT $constant FROM single)", disguised($class, $constant));
}

1;
