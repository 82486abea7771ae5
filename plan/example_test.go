//go:build unix

package plan_test

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/sshplan/sshplan/plan"
	"github.com/sshplan/sshplan/testenv"
)

// This upgrades and reboots three throwaway hosts, the database first, one at a time.
func Example() {
	ctx := context.Background()
	fleet, err := testenv.Start(ctx, testenv.EmbeddedHosts, testenv.Options{
		Names: []string{"db1", "web1", "web2"}, Grains: map[string]map[string]string{"db1": {"role": "db"}}, DemoApp: true,
	})
	if err != nil {
		panic(err)
	}
	defer fleet.Close()

	result, err := plan.Run(ctx, "../examples/site.yaml", plan.Options{
		Inventory: []string{fleet.Roster},
		SSHConfig: fleet.SSHConfig,
		StateDir:  filepath.Join(fleet.Dir, "jobs"),
		Batch:     "1",
	})
	if err != nil {
		panic(err)
	}
	for _, ret := range result.Returns() {
		fmt.Println(ret.Step, ret.Host, ret.Status)
	}
	fmt.Println("exit status", result.ExitStatus())
	// Output:
	// databases db1 succeeded
	// web web1 succeeded
	// web web2 succeeded
	// exit status 0
}
