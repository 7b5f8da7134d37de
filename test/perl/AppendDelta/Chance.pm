# Random choices, from the generator that AppendDelta::Test seeds.
package AppendDelta::Chance;

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(pick chance one_of);

sub pick {
    my @choices = @_;
    return $choices[ rand @choices ];
}

sub chance {
    my ($share) = @_;
    return rand() < $share;
}

# Calls one of some functions.
sub one_of {
    my @makers = @_;
    return pick(@makers)->();
}

1;
