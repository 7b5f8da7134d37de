# shellcheck shell=bash
# The PGXN archive describes itself rightly, installs, and passes "make installcheck".
# shellcheck source=test/package/include/outside.sh
source test/package/include/outside.sh

unzip -q "$(make -s dist)" -d "$outside"
cd "$outside"/append_delta-*

perl -MJSON::PP -0777 -ne '
    my $meta = decode_json($_);
    my $provided = $meta->{provides}{append_delta};
    exists $meta->{$_} or die "no $_\n" for qw(abstract license maintainer meta-spec);
    -f $provided->{$_} or die "no $_\n" for qw(file docfile);
    $ENV{PWD} =~ m{/\Q$meta->{name}-$meta->{version}\E$} or die "the directory is misnamed\n";
    $provided->{version} eq $meta->{version} or die "the versions differ\n";
' META.json
run_readme "$PWD"

test/tools/cluster start max_prepared_transactions=0
test/tools/cluster run make -s installcheck || {
    cat regression.diffs output_iso/regression.diffs
    exit 1
}
