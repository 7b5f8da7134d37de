# Reads, alters and writes a table's file as a list of pages, as docs/format.md describes them.
package AppendDelta::Pages;

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use IO::Uncompress::Gunzip qw(gunzip);
use PostgreSQL::Test::Utils qw(run_command);

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(without_checksums read_pages write_pages page_kind page_kinds flipped
  with_version for_this_server);
## use critic

my @KINDS = (
    'meta', 'space map', 'directory index', 'directory',     'blob',
    'tail', 'mark root', 'marks',           'delete bitmap', 'dedup log');

# Arguments for a node's init, so that only append_delta's own checksums guard the pages.
sub without_checksums {
    my ($help) = run_command([ 'initdb', '--help' ]);
    return { extra => [ $help =~ /(--no-data-checksums)/ ] };
}

# The file may be compressed.
sub read_pages {
    my ($path) = @_;
    gunzip($path => \my $content, Transparent => 1, BinModeOut => 1) or croak "cannot read $path";
    return unpack '(a8192)*', $content;
}

sub write_pages {
    my ($path, @pages) = @_;
    open my $file, '>:raw', $path or croak "cannot write $path: $!";
    print {$file} @pages;
    close $file or croak "cannot write $path: $!";
    return;
}

sub page_kinds {
    return @KINDS;
}

sub page_kind {
    my ($page) = @_;
    return ('unused', @KINDS)[ unpack 'x8184 S', $page ];
}

sub flipped {
    my ($block, $offset, @pages) = @_;
    vec($pages[$block], $offset, 8) ^= 1 << rand 8;
    return @pages;
}

# Changes a 32-bit word of any page but a blob's, and keeps the checksum right.
sub with_word {
    my ($page, $offset, $value) = @_;
    my @words  = unpack 'L*', $page;
    my $place  = $offset / 4;
    my $weight = ((2 * $place + 1) * 0x9E37_79B1) & 0xFFFF_FFFF;
    use integer;
    $words[-1] = ($words[-1] + ($value - $words[$place]) * $weight) & 0xFFFF_FFFF;
    $words[$place] = $value;
    return pack 'L*', @words;
}

sub with_version {
    my ($metapage, $version) = @_;
    return with_word($metapage, 28, $version);
}

# Clears the LSN of a page from another server, and makes its entries name this server's base.
sub for_this_server {
    my ($page, $base) = @_;
    $page = "\0" x 10 . substr $page, 10;
    return $page if page_kind($page) ne 'directory';
    for my $offset (map { 24 + 160 * $_ + 92 } 0 .. 49) {
        $page = with_word($page, $offset, $base) if unpack "x$offset L", $page;
    }
    return $page;
}

1;
