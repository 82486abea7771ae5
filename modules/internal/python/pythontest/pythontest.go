// Package pythontest gives a test host Python packages to install.
package pythontest

import _ "embed"

// Wheels is sh that fills /srv/wheels, and makes that the only place where pip looks:
// demo_lib and demo_app, which needs it, each as 1.0 and 2.0, and demo_tool 1.0.
//
//go:embed wheels.sh
var Wheels string
