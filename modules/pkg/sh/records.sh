# Prints the manager, and then the database's records, through grep "$@" if there are arguments.
# packager's detect.sh runs first.
: "${manager?}" "${dpkg_query?}" "${dpkg_format?}" "${rpm_query?}" "${rpm_format?}" "${failed?}"

case $manager in
'') exit 0;;
apt-get) echo "$manager"; query=$dpkg_query format=$dpkg_format;;
*) echo "$manager $(uname -m)"; query=$rpm_query format=$rpm_format;;
esac
# A pipe would hide the query's exit status, so a failure is a line of the output.
records() { $query "$format" || echo "$failed"; }
if [ $# = 0 ]; then records; else records | grep "$@"; fi
[ $? -le 1 ]
