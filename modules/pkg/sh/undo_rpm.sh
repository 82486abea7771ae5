# The part of undo.sh for dnf, yum and zypper. Packages go back by rpm itself, which brings no others along and heeds no hold.
# A STATE is a package's versions, each as VERSION.ARCH. The function plan_download fetches NAME VERSION ARCH to below the working folder,
# and plan_offers prints the versions of NAME that the repositories have.
: "${entry?}" "${tab?}"

# shellcheck disable=SC2034 # undo.sh uses it
copy_suffixes='.rpmnew .rpmsave .rpmorig'
build='%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}.%{ARCH}'

# shellcheck disable=SC2016 # the $ signs are awk's
list_packages() {
	list=$(rpm -qa --nodigest --nosignature --qf "$build\n") || return
	[ -n "$list" ] || { echo 'rpm lists no package' >&2; return 1; }
	printf '%s\n' "$list" | sort | awk '$1 != "gpg-pubkey" { all[$1] = all[$1] " " $2 } END { for (name in all) print name "\t" substr(all[name], 2) }'
}

list_files() { rpm -ql "$@" | grep '^/'; }
list_configuration() { rpm -qc "$@" | grep '^/'; }

# These are the rows of a transaction's table, the lines of check-update and of a list of names, and zypper's XML.
names_in() {
	sed -e 's/.* name="\([^"]*\)".*/\1/' -e 's/^ *replacing //' -e 's/^ *\([^ ]*\).*/\1/' -e p -e 's/\.[^.]*$//'
}

can_fetch() { set -- "$1" "${2%.*}"; plan_offers "$1" | grep -qF -e "${2#*:}"; }

# fetch takes a file only if it is the very build that is installed or, if none is, if its signature is good.
fetch() {
	mkdir all && (cd all && plan_download "$1" "${2%.*}" "${2##*.}") || return
	installed=$(rpm -q --qf '%{SHA1HEADER}' "$1-${2#*:}") || installed=
	find all -name '*.rpm' | while IFS= read -r file; do
		case $(rpm -qp --nosignature --qf "$build %{SHA1HEADER}" "$file") in
		"$1 $2 $installed") mv "$file" package.rpm;;
		"$1 $2 "*) [ -n "$installed" ] || ! rpm -K --quiet "$file" || mv "$file" package.rpm;;
		esac
	done
	rm -rf all
	[ -f package.rpm ]
}

purges_data() { return 1; }

versions_in() { printf '%s\n' "$1"; }

# list_orders prints "upgrade FILE" for a version that takes the place of another, "install FILE" and "erase PACKAGE".
list_orders() {
	while IFS=$tab read -r name old now; do
		verb=install
		case "$old$now" in *' '*) ;; *) [ "$old" = - ] || [ "${old##*.}" != "${now##*.}" ] || verb=upgrade;; esac
		for version in ${old#-}; do
			case " $now " in *" $version "*) continue;; esac
			if file=$(file_of "$name" "$version"); then printf '%s %s\n' $verb "$file"; else printf 'lacks %s-%s\n' "$name" "$version"; continue 2; fi
		done
		[ $verb = upgrade ] || for version in ${now#-}; do
			case " $old " in *" $version "*) ;; *) printf 'erase %s-%s\n' "$name" "${version#*:}";; esac
		done
	done
}

# shellcheck disable=SC2046,SC2086 # the lists are split at their lines
restore_packages() (
	plan_orders "$1"
	IFS='
'
	erase=$(ordered erase) beside=
	case $erase in *kernel*-"$(uname -r)"*) echo 'The job installed the running kernel: boot the old kernel first' >&2; exit 1;; esac
	# New packages go first, as they may conflict with the old ones, unless the new versions of others need them.
	if [ -n "$erase" ] && rpm -e --test $erase 2>/dev/null; then rpm -e $erase || exit; erase=; fi
	# rpm -U would remove a package's other versions, so what has any goes in beside them.
	set --
	for file in $(ordered install); do
		if rpm -q --quiet "$(rpm -qp --nosignature --qf '%{NAME}.%{ARCH}' "$file")"; then beside="$beside$IFS$file"; else set -- "$@" "$file"; fi
	done
	set -- "$@" $(ordered upgrade)
	if [ -z "$beside" ] || ! rpm -i --test --oldpackage --nosignature $beside 2>/dev/null; then :
	else rpm -i --oldpackage --nosignature $beside || exit; beside=; fi
	[ $# = 0 ] || { rpm -U --test --oldpackage --nosignature "$@" && restore_files early && rpm -U --oldpackage --nosignature "$@"; } || exit
	[ -z "$beside" ] || rpm -i --oldpackage --nosignature $beside || exit
	[ -z "$erase" ] || rpm -e $erase || exit
	refuse_lacking "$(ordered lacks)"
)
