# Prints the time zone's name, or the path of its file.
if [ -h /etc/localtime ]; then readlink /etc/localtime
elif [ ! -e /etc/localtime ]; then echo UTC
else cat /etc/timezone 2>/dev/null || sed -n 's/^\(TIME\)\{0,1\}ZONE=//p' /etc/sysconfig/clock; fi
