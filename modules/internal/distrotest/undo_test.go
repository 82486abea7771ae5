package distrotest

import (
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
)

func testUndoOfAccounts(t *testing.T, h host) {
	h.succeed(t, `
squad: {group.present: [gid: 3500]}
early: {user.present: [uid: 3100, groups: [squad], password: $6$salt$old, require: [group: squad]]}
going: {user.present: [uid: 3101, groups: [squad], password: $6$salt$gone, maxdays: 9, require: [group: squad]]}
late: {user.present: [uid: 3102, groups: [squad], require: [group: squad]]}`)
	h.Lifecycle(t, plantest.Lifecycle{
		Undoes: "user.present user.absent group.present",
		SLS: `
guests: {group.present: [addusers: [late]]}
early: {user.present: [groups: [guests], shell: /bin/false, password: $6$salt$new, require: [group: guests]]}
going: user.absent
fresh: {user.present: [uid: 3103, groups: [squad]]}`,
		Verify: `test "$(id -Gn early)" = 'early guests'; test -d /home/fresh; ! id going`,
		Stays:  []string{"/home/fresh"},
	})

	// What others have done to a group since stays, and what stands in the way is named.
	h.ApplyUndoable("squad: {group.present: [delusers: [late]]}\nspare: {group.present: [gid: 3600]}")
	h.succeed(t, "squad: {group.present: [addusers: [early]]}\nspare: {group.present: [addusers: [early]]}")
	if undone, result := h.Undo(); result.Status == 0 || !strings.Contains(undone.String(), "early has become a member") {
		t.Errorf("want the group spare refused:%v", undone)
	}
	h.succeed(t, "spare: {group.present: [members: []]}")
	if undone, result := h.Undo(); result.Status != 0 {
		t.Errorf("the second undo failed:%v", undone)
	}
	h.want(t, "grep -e ^squad: -e ^spare: /etc/group", "squad:x:3500:late,fresh,early")

	if h.has("usermod") {
		h.ApplyAndUndo(plantest.Lifecycle{
			SLS:    "late: {user.present: [uid: 3200, gid: squad, allow_uid_change: true, allow_gid_change: true]}\nearly: {group.present: [gid: 3700]}",
			Verify: `test "$(stat -c %u:%g /home/late)" = 3200:3500`,
		})
	}
}
