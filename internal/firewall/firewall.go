// Package firewall keeps and puts back the kernel's tables of rules, for the
// modules that change them and for a host that has locked its operator out.
package firewall

import (
	"embed"

	"github.com/sshplan/sshplan/internal/text/shell"
	"github.com/sshplan/sshplan/internal/undo"
)

//go:embed sh/*.sh
var scripts embed.FS

var (
	nftables = &undo.Kind{Name: "nftables", Script: shell.Load(scripts, "nftables").String(), Alone: true}
	iptables = &undo.Kind{Name: "rules", Script: shell.Load(scripts, "iptables").String(), Alone: true}
	ruleset  = shell.Load(scripts, "ruleset")
)

// NftTable is a table of nft, or that there is none. family is as nft spells it.
func NftTable(family, table string) undo.Thing {
	return undo.Thing{Kind: nftables, Subject: family + " " + table}
}

// IptablesTable is a table of the program iptables or ip6tables.
func IptablesTable(program, table string) undo.Thing {
	return undo.Thing{Kind: iptables, Subject: program + " " + table}
}

// KeepAll returns sh that copies every table that it can to the folder "firewall", below the current one.
func KeepAll() string { return all() + "keep_all\n" }

// PutBackAll returns sh that makes the tables what [KeepAll] found, and prints a line for each that differed, as [undo.Store.Alone] does.
func PutBackAll() string { return all() + "put_back_all\n" }

func all() string {
	return ruleset.With(shell.Vars{"nftables": nftables.Script, "rules": iptables.Script})
}
