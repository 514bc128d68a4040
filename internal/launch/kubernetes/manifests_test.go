package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does to an argument what kubelet does, if every variable is set.
func expand(arg string) string {
	return reference.ReplaceAllStringFunc(arg, func(match string) string {
		if match == "$$" {
			return "$"
		}
		return "EXPANDED"
	})
}

func TestArgumentsSurviveAManifest(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"$", "$(", "HOME", ")", "\xff", "\x7f", "\u0085", "é", "\n", `"`, `\`, " ", ": ", "#", "no", quotedMark})
	arg := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(arg, 0, 3).Draw(t, "args")
		manifest, err := yaml.Marshal(encodeArgs(args))
		var arrived []string
		if err != nil || yaml.Unmarshal(manifest, &arrived) != nil {
			t.Fatalf("%v: %s", err, manifest)
		}
		for i := range arrived {
			arrived[i] = expand(arrived[i])
		}
		if got := DecodeArgs(arrived); !slices.Equal(got, args) {
			t.Fatalf("got %q", got)
		}
	})
}

func readTemplate(t *testing.T, text string) (Template, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pod.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadTemplate(path)
}

func TestTemplateIsKeptAndCompleted(t *testing.T) {
	template, err := readTemplate(t, "\ufeff"+strings.ReplaceAll(`---
apiVersion: v1
kind: Pod
metadata:
  labels: {team: data, app.kubernetes.io/component: mine}
spec:
  securityContext: {runAsUser: 1000660000}
  tolerations: [{operator: Exists}]
  volumes: [{name: fast, emptyDir: {medium: Memory}}]
  containers:
    - name: main
      env: [{name: A, value: b}]
      volumeMounts: [{name: fast, mountPath: /tmp}]
    - {name: sidecar, image: other}
`, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	r := run{Job: Job{Name: "run", Image: "job:1", Template: template, Env: map[string]string{"A": "mine", "B": "$(A)"}, Secrets: map[string]string{"S": "hush"}}}
	r.pod(coordinatorRole, "Never", []string{"count"}) // must leave no trace in the next
	got, err := json.Marshal(r.pod(workerRole, "OnFailure", []string{"worker"}))
	if err != nil {
		t.Fatal(err)
	}
	want, err := yaml.YAMLToJSON([]byte(`
metadata:
  labels: {team: data, app.kubernetes.io/component: worker, app.kubernetes.io/instance: run, app.kubernetes.io/name: thresh}
spec:
  restartPolicy: OnFailure
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000660000, runAsGroup: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  tolerations: [{operator: Exists}]
  volumes: [{name: fast, emptyDir: {medium: Memory}}]
  containers:
    - name: thresh
      image: job:1
      args: [worker]
      env: [{name: A, value: b}, {name: B, value: $$(A)}, {name: S, valueFrom: {secretKeyRef: {name: run, key: S}}}]
      volumeMounts: [{name: fast, mountPath: /tmp}]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      terminationMessagePolicy: FallbackToLogsOnError
    - {name: sidecar, image: other}
`))
	if err != nil || string(got) != string(want) {
		t.Errorf("%v\n got %s\nwant %s", err, got, want)
	}
}

func TestTemplateOfTheWrongShapeIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"containers: []":                      `unknown field "containers"`,
		"kind: Deployment":                    "this is a Deployment",
		"spec: {containers: {name: a}}":       "unexpected object in Spec.Containers",
		"spec: {containers: [{env: {A: b}}]}": "unexpected object in Spec.Containers.Env",
		"spec: {containers: [{args: [a]}]}":   "args come from the command line",
		"spec: [":                             "line 1",
	} {
		if _, err := readTemplate(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "pod.yaml") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestDryRunHasEveryObjectButNoToken(t *testing.T) {
	var out strings.Builder
	err := DryRun(&out, Job{Image: "job:1", Namespace: "data", Workers: 3, Secrets: map[string]string{"TOKEN": "hush"},
		Worker: func(address string) []string { return []string{"worker", address} }})
	text := out.String()
	kinds := regexp.MustCompile(`(?m)^kind: .*`).FindAllString(text, -1)
	if err != nil || !slices.Equal(kinds, []string{"kind: Secret", "kind: Service", "kind: Job", "kind: ReplicaSet"}) ||
		strings.Contains(text, "hush") || strings.Count(text, "namespace: data") != 4 || !strings.Contains(text, "replicas: 3") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestCoordinatorHasItsOwnResources(t *testing.T) {
	const large = "{resources: {requests: {cpu: 4, ephemeral-storage: 100Gi}, limits: {memory: 8Gi, nvidia.com/gpu: 1}}}"
	for containers, want := range map[string]string{
		large: `{"limits":{"memory":"2Gi"},"requests":{"cpu":"1","ephemeral-storage":"10Gi"}}`,
		"{resources: {limits: {cpu: 100m, memory: 256M}}}":               `{"limits":{"cpu":"100m","memory":"256M"}}`,
		large + ", {name: coordinator, resources: {requests: {cpu: 1}}}": `{"requests":{"cpu":1}}`,
		"{}": "null",
	} {
		template, err := readTemplate(t, "spec: {containers: ["+containers+"]}")
		if err != nil {
			t.Fatal(err)
		}
		r := run{Job: Job{Template: template}}
		resourcesOf := func(role string) string {
			containers := list(child(r.pod(role, "Never", nil), "spec"), "containers")
			text, _ := json.Marshal(containers[len(containers)-1].(object)["resources"])
			return string(text)
		}
		if got := resourcesOf(coordinatorRole); got != want || strings.Contains(resourcesOf(workerRole), "gpu") != strings.Contains(containers, "gpu") {
			t.Errorf("%s: got %s, and for a worker %s", containers, got, resourcesOf(workerRole))
		}
	}
}

func TestTemplateCanTurnFSGroupOff(t *testing.T) {
	template, err := readTemplate(t, "spec: {securityContext: {fsGroup: null}}")
	security := child(child((&run{Job: Job{Template: template}}).pod(workerRole, "Always", nil), "spec"), "securityContext")
	if err != nil || security["fsGroup"] != nil || security["fsGroupChangePolicy"] != nil {
		t.Errorf("got %v, %v", security, err)
	}
}

func TestOnlyAStaticProgramIsShipped(t *testing.T) {
	for _, file := range []string{"/bin/sh", "start.sh"} {
		if _, err := Pack(file, "job", nil); err == nil || !strings.Contains(err.Error(), "--pod-executable") {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

func TestOnlyAVolumeOfAllPodsIsShared(t *testing.T) {
	template, err := readTemplate(t, `spec:
  volumes: [{name: all, nfs: {}}, {name: own, emptyDir: {}}]
  containers: [{volumeMounts: [{name: own, mountPath: /data/own}, {name: all, mountPath: /data/}]}]`)
	for path, want := range map[string]bool{"/data": true, "/data/out": true, "/data/own/out": false, "/database": false, "data": false, "": false} {
		if got := template.Shares(path); got != want || err != nil {
			t.Errorf("%q: %v, %v", path, got, err)
		}
	}
}

func TestAnotherProgramDrawsOneWarning(t *testing.T) {
	for log, want := range map[string]string{
		"hello\n" + ProgramMark + "mine\nwaiting for workers\n": "hello\nwaiting",
		ProgramMark + "other\n":                                 "kubernetes: warning: the image holds other, but",
		"waiting for workers\nwaiting for workers\n":            "kubernetes: warning: the image holds an older program",
	} {
		var out strings.Builder
		logs := logCopier{run: &run{Job: Job{Program: "mine", Stderr: &out}}}
		for line := range strings.Lines(log) {
			fmt.Fprint(&logs, line)
		}
		if !strings.HasPrefix(out.String(), want) || strings.Count(out.String(), "warning") > 1 || strings.Contains(out.String(), ProgramMark) {
			t.Errorf("%q: got %q", log, &out)
		}
	}
}

// FuzzTemplate requires that a template is refused, or makes manifests that are YAML.
func FuzzTemplate(f *testing.F) {
	f.Add("spec: {containers: [{env: [{name: A, value: b}], resources: {limits: {cpu: 4, memory: 8Gi}}}, {name: coordinator}]}")
	f.Add("metadata: {labels: {a: b}}\nspec: {securityContext: {fsGroup: null}, volumes: [{name: v, nfs: {}}], containers: [{volumeMounts: [{name: v, mountPath: /tmp}]}]}")
	f.Fuzz(func(t *testing.T, text string) {
		template, err := readTemplate(t, text)
		if err != nil {
			return
		}
		template.Shares("/tmp/out")
		var out strings.Builder
		if err := DryRun(&out, Job{Image: "job:1", Workers: 1, Template: template, Worker: func(address string) []string { return []string{address} }}); err != nil {
			return
		}
		if _, err := yaml.YAMLToJSON([]byte(out.String())); err != nil {
			t.Errorf("%q makes %v:\n%s", text, err, &out)
		}
	})
}
