package lvm

import (
	"context"
	"strconv"
	"strings"

	"github.com/sshplan/sshplan/internal/value"
	"github.com/sshplan/sshplan/modules"
	"github.com/sshplan/sshplan/modules/internal/hostcmd"
)

var needLVM = hostcmd.Need("lvm", "lvm2")

// table is one of LVM's three listings, with Salt's names for its columns.
type table struct {
	probe   modules.Probe
	columns []string
}

const groupColumn = "Volume Group Name"

var (
	physicalVolumes = table{modules.Probe{Name: "lvm.pvs", Script: needLVM + "lvm pvdisplay -c"}, []string{
		"Physical Volume Device", groupColumn, "Physical Volume Size (kB)", "Internal Physical Volume Number", "Physical Volume Status",
		"Physical Volume (not) Allocatable", "Current Logical Volumes Here", "Physical Extent Size (kB)", "Total Physical Extents", "Free Physical Extents", "Allocated Physical Extents",
	}}
	volumeGroups = table{modules.Probe{Name: "lvm.vgs", Script: needLVM + "lvm vgdisplay -c"}, []string{
		groupColumn, "Volume Group Access", "Volume Group Status", "Internal Volume Group Number", "Maximum Logical Volumes", "Current Logical Volumes",
		"Open Logical Volumes", "Maximum Logical Volume Size", "Maximum Physical Volumes", "Current Physical Volumes", "Actual Physical Volumes",
		"Volume Group Size (kB)", "Physical Extent Size (kB)", "Total Physical Extents", "Allocated Physical Extents", "Free Physical Extents", "UUID",
	}}
	logicalVolumes = table{modules.Probe{Name: "lvm.lvs", Script: needLVM + "lvm lvdisplay -c"}, []string{
		"Logical Volume Name", groupColumn, "Logical Volume Access", "Logical Volume Status", "Internal Logical Volume Number", "Open Logical Volumes",
		"Logical Volume Size", "Current Logical Extents Associated", "Allocated Logical Extents", "Allocation Policy", "Read Ahead Sectors",
		"Major Device Number", "Minor Device Number",
	}}
)

// row is a line of a table. A nil one stands for what is missing.
type row struct{ *modules.Map }

func (r row) exists() bool { return r.Map != nil }

func (r row) text(column string) string {
	cell, _ := r.Get(column)
	text, _ := cell.(string)
	return text
}

func (r row) number(column string) (int64, error) { return strconv.ParseInt(r.text(column), 10, 64) }

// read returns the rows by their first column. Unlike in Salt, a failure is not taken for an empty list.
func (t table) read(ctx context.Context, c *modules.Call) (*modules.Map, error) {
	text, err := hostcmd.Ask(ctx, c, t.probe)
	rows := value.NewMap()
	for _, line := range hostcmd.Lines(text) {
		if cells := strings.Split(line, ":"); len(cells) >= len(t.columns) {
			r := value.NewMap()
			for i, column := range t.columns {
				r.Set(column, cells[i])
			}
			rows.Set(cells[0], r)
		}
	}
	return rows, err
}

func (t table) find(ctx context.Context, c *modules.Call, name string) (row, error) {
	rows, err := t.read(ctx, c)
	found, _ := rows.Get(name)
	cells, _ := found.(*modules.Map)
	return row{cells}, err
}

// only returns a table with just one row, or none, as Salt's functions do.
func (t table) only(ctx context.Context, c *modules.Call, name string) (*modules.Map, error) {
	if name == "" {
		return t.read(ctx, c)
	}
	r, err := t.find(ctx, c, name)
	if !r.exists() {
		return value.NewMap(), err
	}
	return modules.MapOf(name, r.Map), err
}

var realPathKind = &modules.ProbeKind{Name: "lvm.real_path", Split: hostcmd.SplitEach, Script: hostcmd.Each(`answer() { readlink -f "$1" || printf '%s\n' "$1"; }` + "\n")}

// findPhysical returns the row of a device, which LVM may know by another of its names.
func findPhysical(ctx context.Context, c *modules.Call, device string) (row, error) {
	if found, err := physicalVolumes.find(ctx, c, device); err != nil || found.exists() {
		return found, err
	}
	rows, err := physicalVolumes.read(ctx, c)
	if err != nil {
		return row{}, err
	}
	probes := []modules.Probe{{Kind: realPathKind, Subject: device}}
	for _, name := range rows.Keys() {
		probes = append(probes, modules.Probe{Kind: realPathKind, Subject: value.Str(name)})
	}
	answers, err := c.Host.Look(ctx, probes...)
	for i, answer := range answers {
		if err := answer.Err(); err != nil {
			return row{}, err
		}
		if i > 0 && answer.Stdout == answers[0].Stdout {
			return physicalVolumes.find(ctx, c, probes[i].Subject)
		}
	}
	return row{}, err
}
