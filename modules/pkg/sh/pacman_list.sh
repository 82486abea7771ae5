# Prints pacman's records, each after $1, and with $provides a line for each name that a package provides.
# It reads the files, as "pacman -Qi" works out all dependencies too.
: "${provides?}"

folder=$(pacman-conf DBPath) || return
# shellcheck disable=SC2016 # the $ signs are awk's
find "$folder/local/" -name desc -exec awk -v prefix="$1" -v provides="$provides" '
/^%[A-Z0-9]*%$/ { field = $0; next }
!NF { next }
field == "%NAME%" { name = $0 }
field == "%VERSION%" { version = $0; print prefix "install ok installed\t" name "\tany\t" version }
field == "%PROVIDES%" && provides { sub(/=.*/, ""); print "provides " name " any " version "\t" $0 "\t" }' {} +
