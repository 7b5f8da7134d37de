# shellcheck shell=bash
# The Debian package's dependencies can be met, and its files alone run the README's examples.
package=$PWD/$(make -s deb)

# shellcheck source=test/package/include/outside.sh
source test/package/include/outside.sh

apt-get install --simulate "$package"

# In place of a build, "make install" unpacks the package over the private server.
mkdir -p "$outside/deb/test"
cp -R test/tools "$outside/deb/test"
dpkg-deb --fsys-tarfile "$package" | tar -xO --wildcards '*/README.md' >"$outside/deb/README.md"
# shellcheck disable=SC2016 # make expands it
printf 'install:\n\tdpkg-deb --extract %q $(DESTDIR)\n' "$package" >"$outside/deb/Makefile"
run_readme "$outside/deb"
