# Prints the time zone's name, or the path of its file.
if [ -h /etc/localtime ]; then readlink /etc/localtime
elif [ ! -e /etc/localtime ]; then echo UTC
elif [ -e /etc/timezone ]; then cat /etc/timezone
elif [ -e /etc/sysconfig/clock ]; then sed -n 's/^\(TIME\)\{0,1\}ZONE=//p' /etc/sysconfig/clock; fi
