//go:build servers

package servertest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/sshplan/sshplan/internal/tests/plantest"
	"github.com/sshplan/sshplan/modules/internal/statetest"
)

// serveImage lets the host pull 127.0.0.1:PORT/empty:1, an image of one empty layer.
func serveImage(t *testing.T, p *plantest.Project, port int) {
	files := map[string]string{"/v2/": "{}"}
	blob := func(kind, data string) (descriptor, digest string) {
		digest = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data)))
		files["/v2/empty/blobs/"+digest] = data
		return fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.%s", "digest": %q, "size": %d}`, kind, digest, len(data)), digest
	}
	layer, layerDigest := blob("layer.v1.tar", strings.Repeat("\x00", 1024))
	config, _ := blob("config.v1+json", fmt.Sprintf(`{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, layerDigest))
	manifest := fmt.Sprintf(`{"schemaVersion": 2, "config": %s, "layers": [%s]}`, config, layer)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, found := files[r.URL.Path]
		if strings.HasPrefix(r.URL.Path, "/v2/empty/manifests/") {
			w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			data = manifest
		} else if !found {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, data)
	}))
	t.Cleanup(server.Close)
	if err := p.Host.Forward(fmt.Sprint("127.0.0.1:", port), server.Listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	p.Sh(fmt.Sprintf(`printf '[[registry]]\nlocation = "127.0.0.1:%d"\ninsecure = true\n' >/etc/containers/registries.conf.d/test.conf`, port))
}

func TestDocker(t *testing.T) {
	statetest.Refused(t, plantest.New(t, fleet).Apply("web: docker_container.absent"), map[string]string{"web": "Cannot connect to the Docker daemon"})
	checkContainers(t, serving(t, "containerd docker.socket docker"), "docker", 5000)
}

func TestPodman(t *testing.T) { checkContainers(t, plantest.New(t, fleet), "podman", 5001) }

func checkContainers(t *testing.T, p *plantest.Project, program string, port int) {
	p.Write("pillar/top.sls", "base: {'*': [engine]}")
	p.Write("pillar/engine.sls", fmt.Sprintf("docker.program: %s\nown-docker-registries: {'127.0.0.1:%d': {username: app, password: hush-hush}}", program, port))
	serveImage(t, p, port)
	sh := "e() { " + program + ` "$@"; }; id() { e inspect -f '{{.Id}}' "$1"; }; `
	t.Cleanup(func() {
		p.Sh(sh + "e ps -aq | xargs -r " + program + " rm -f; e network prune -f; rm -rf /srv/build /srv/saved.tar")
	})
	const web = `
web:
  docker_container.running:
    - image: localhost/base:1
    - entrypoint: [sh, -c]
    - command: ['trap "echo hup >>/data/signals" HUP; echo "$GREETING" >/data/index.html; httpd -p 80 -h /data; while :; do sleep 1; done']
    - environment: {GREETING: "it's, $HOME", API_TOKEN: hush-hush, LINES: "a\nb"}
    - binds: ['data:/data']
    - networks: [front: [aliases: [www], ipv4_address: 10.9.0.5], back]
    - labels: [team: shop]
    - port_bindings: {80: {HostIp: 127.0.0.1, HostPort: 8088}}
    - healthcheck: {test: [CMD, cat, /data/index.html], interval: 3600000000000}
    - shutdown_timeout: 0
`
	calls := record(t, p, program)
	passes := p.Lifecycle(t, plantest.Lifecycle{
		Setup: sh + `e import /srv/busybox.tar localhost/base:1; e save -o /srv/saved.tar localhost/base:1; e tag localhost/base:1 localhost/old:1
			mkdir /srv/build; printf 'FROM localhost/base:1\nARG V\nLABEL v=$V\n' >/srv/build/Dockerfile
			e network create old; e volume create old; for name in old idle; do e run -d --network none --name $name localhost/base:1 sleep 1000; done`,
		SLS: fmt.Sprintf(`
127.0.0.1:%d/empty: {docker_image.present: [tag: 1]}
localhost/loaded: {docker_image.present: [tag: 1, load: /srv/saved.tar]}
localhost/built: {docker_image.present: [tag: 1, build: /srv/build, buildargs: {V: 7}]}
localhost/old:1: docker_image.absent
data: docker_volume.present
front: {docker_network.present: [subnet: 10.9.0.0/24, labels: {tier: front}]}
back: {docker_network.present: [internal: true]}
old-container: {docker_container.absent: [name: old, force: true]}
old-network: {docker_network.absent: [name: old]}
old-volume: {docker_volume.absent: [name: old]}
idle: {docker_container.stopped: [shutdown_timeout: 0]}`, port) + web,
		Verify: sh + `test "$(curl -fsS --retry 5 --retry-connrefused http://10.9.0.5/)" = "it's, \$HOME"; test "$(e exec web sh -c 'echo "$LINES"' | wc -l)" = 2
			test "$(e ps --format '{{.Names}}')" = web; e images | grep empty; e images | grep loaded; e inspect localhost/built:1 | grep '"v": "7"'; e inspect web | grep '"back"'
			e port web | grep '^80/tcp -> 127.0.0.1:8088'; e inspect web | grep '"Interval": 3600000000000'
			test -z "$({ e ps -a; e images; e network ls; e volume ls; } | grep -w old)"`,
		Drift: sh + "e network disconnect back web; e stop -t 0 web",
	})
	if got := passes.Mended["web"]; got.Change("state:new") != "running" || got.Changes.Has("container_id") {
		t.Errorf("a stopped container should be started, and not replaced: %v", got)
	}
	statetest.Calls(t, p, []string{"docker.login", fmt.Sprintf("{'retcode': 0, 'Errors': [], 'Results': {'127.0.0.1:%d': True}}", port)})
	p.Sh(`grep -rs "$(printf app:hush-hush | base64)" /root/.docker /run/containers/0/auth.json /run/user/0/containers | grep auth && rm -rf /root/.docker`)
	if got := strings.Join(calls(), "\n"); !strings.Contains(got, "create") || strings.Contains(got, "hush") {
		t.Errorf("the engine was run as\n%s", got)
	}

	first := p.Sh(sh + "id web")
	statetest.Refused(t, p.Apply(web+"    - stop_timeout: soon"), map[string]string{"web": "were refused"})
	changed := strings.Replace(web, "team: shop", "team: sales", 1)
	statetest.Changes(t, p.Apply(changed, "--test"), map[string]string{"web": "{'container': {'Config': {'Labels': {'old': {'team': 'shop'}, 'new': {'team': 'sales'}}}}}"})
	signalled := p.Apply(web + "    - watch_action: SIGHUP\n    - watch: [change]\nchange: test.succeed_with_changes")
	statetest.Changes(t, signalled, map[string]string{"web": "{'signal': 'SIGHUP'}"})
	if now := p.Sh(sh + "id web"); now != first {
		t.Error("the container was replaced too early")
	}
	p.Sh(sh + `timeout 60 sh -c 'until ` + program + ` exec web cat /data/signals; do sleep 0.2; done'`)
	if got := p.Apply(changed)["web"]; got.Failed() || got.Change("container_id:removed:0") != first || got.Change("container_id:added") != p.Sh(sh+"id web") {
		t.Errorf("the container was not replaced: %v", got)
	}

	p.Sh(sh + "e run -d --name theirs --network none -e A=1 localhost/base:1 sleep 1000")
	states := p.Apply(`
theirs: {docker_container.running: [image: 'localhost/base:1', network_mode: none, env: A=1, command: sleep 1000]}
back: {docker_network.present: [internal: false]}
job: {docker_container.run: [image: 'localhost/base:1', network_mode: none, command: sh -c "echo done; exit 3", auto_remove: true]}
broken: {docker_container.running: [image: 'localhost/base:1', network_mode: none, command: missing]}
web: docker_container.absent
start-of-an-id: {docker_container.absent: [name: '` + p.Sh(sh + "id idle")[:3] + `']}`)
	statetest.Changes(t, states, map[string]string{"theirs": "{}", "start-of-an-id": "{}",
		"back": "{'recreated': True, 'reconnected': ['web'], 'back': {'Internal': {'old': True, 'new': False}}}"})
	statetest.Refused(t, states, map[string]string{"job": "return code of 3", "broken": "missing", "web": "set force"})
	if got := states["job"].Change("Logs"); got != "done" {
		t.Errorf("the job's logs are %q", got)
	}
	statetest.Calls(t, p, [][]string{
		{"docker.list_containers", "all=true", "['broken', 'idle', 'theirs', 'web']"},
		{"docker.run", "web", "cat /data/signals", "'hup'"},
		{"docker.stop", "theirs", "timeout=0", "{'result': True, 'state': {'old': 'running', 'new': 'stopped'}}"},
		{"docker.state", "theirs", "'stopped'"},
		{"docker.exists", "none", "False"},
	}...)
}
