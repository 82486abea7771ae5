# Prints apk's records, each after $1, and with $provides a line for each name that a package provides.
# The file has the same form in apk 2 and 3. Its flags "f" and "s" mark a package whose files or script failed.
: "${provides?}"

# shellcheck disable=SC2016 # the $ signs are awk's
awk -v prefix="$1" -v provides="$provides" '
function flush(i, count, list) {
if (name != "") print prefix "install ok " (broken ? "half-configured" : "installed") "\t" name "\tany\t" version
count = provides && !broken ? split(names, list, " ") : 0
for (i = 1; i <= count; i++) { sub(/=.*/, "", list[i]); print "provides " name " any " version "\t" list[i] "\t" }
name = names = broken = ""
}
/^P:/ { name = substr($0, 3) }
/^V:/ { version = substr($0, 3) }
/^p:/ { names = substr($0, 3) }
/^f:.*[fs]/ { broken = 1 }
!NF { flush() }
END { flush() }' /lib/apk/db/installed
