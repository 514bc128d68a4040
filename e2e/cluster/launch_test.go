package cluster

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/thresh/thresh/e2e/internal/harness"
)

// withoutClusterTools runs thresh where it can find neither srun nor kubectl.
func withoutClusterTools(s *harness.Sandbox, args ...string) harness.Result {
	s.T.Helper()
	cmd := s.Command(harness.Program(s.T, "cmd/thresh"), args...)
	cmd.Env = append(cmd.Env, "PATH="+s.Tmp, "SLURM_JOB_ID=")
	return s.Run(cmd)
}

func TestClusterDryRunOnSlurm(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	script := withoutClusterTools(s, "sort", "in", "-o", "out", "--cluster", "slurm", "--workers", "3", "--dry-run",
		"--slots", "2", "--memory", "1GiB", "--slurm-arg", "--comment=a b").OK()
	if strings.Count(script, "--cpus-per-task=2 --mem=1280M --comment='a b' ") != 3 || !strings.HasPrefix(script, "srun ") {
		t.Errorf("got:\n%s", script)
	}
	script = withoutClusterTools(s, "sort", "in", "-o", "out", "--cluster", "slurm", "--workers", "3", "--dry-run", "--detach",
		"--slurm-arg=--account=lab", "--slurm-arg=--gpus=1").OK()
	if !strings.Contains(script, " --account=lab /dev/stdin ") || strings.Contains(script, "--dry-run") || !strings.HasPrefix(script, "sbatch ") {
		t.Errorf("with --detach, got:\n%s", script)
	}
	s.ExpectNames(".")
}

func TestClusterDryRunOnKubernetes(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	// The value of -o, and the words after the two dashes, only look like the cluster's flags.
	manifests := withoutClusterTools(s, "grep", "--dry-run", "-Fi", "--workers=3", "-o", "--image", "--cluster", "kubernetes",
		"--image", "job:1", "--slots", "2", "--", "--workers", "$(IN)").OK()
	var got [][]string
	for document := range strings.SplitSeq(manifests, "---\n") {
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		for _, container := range object.Spec.Template.Spec.Containers {
			got = append(got, container.Args)
		}
	}
	coordinator := []string{"grep", "-Fi", "-o", "--image", "--listen=:7077", "--worker-pods=3", "--slots", "2", "--", "--workers", "$$(IN)"}
	if len(got) != 2 || !slices.Equal(got[0], coordinator) || got[1][0] != "worker" || !slices.Contains(got[1], "--slots=2") {
		t.Errorf("the containers' arguments are %q", got)
	}
	s.ExpectNames(".")
}

func TestClusterMisuse(t *testing.T) {
	t.Parallel()
	s := harness.NewSandbox(t)
	s.Write("in", "a\n")
	s.Write("job.yaml", "kind: Job")
	const slurm, kubernetes = "--cluster slurm --workers 2", "--cluster kubernetes --workers 2 --image job:1 -o out"
	for flags, want := range map[string]string{
		"--cluster yarn":                             "must be slurm or kubernetes",
		"--cluster slurm":                            "needs --workers",
		"--dry-run":                                  "needs --cluster",
		"--slurm-arg=--time=5":                       "needs --cluster slurm",
		slurm + " --image job:1":                     "need --cluster kubernetes",
		slurm + " --slurm-arg=-p --slurm-arg=long":   "one whole option",
		slurm + " --slurm-arg=--bcast=/scratch":      "a slash at its end",
		"--detach":                                   "needs --cluster",
		slurm + " --detach":                          "needs -o",
		slurm + " --detach -o out -":                 "cannot read stdin",
		slurm + " --ship":                            "need --cluster kubernetes",
		kubernetes + " --ship":                       "would be lost with its pod",
		"--cluster kubernetes --workers 2 --image i": "needs -o",
		kubernetes + " /dev/stdin":                   "cannot read stdin",
		kubernetes + " -":                            "cannot read stdin",
		kubernetes + " --resume":                     "needs --state",
		kubernetes + " --workdir s3://b/work":        "--workdir must be a folder",
		kubernetes + " --listen :1":                  "leave out --listen",
		kubernetes + " --pod-template job.yaml":      "this is a Job",
	} {
		withoutClusterTools(s, strings.Fields("sort in "+flags)...).Exits(2, want)
	}
	withoutClusterTools(s, strings.Fields("sort in "+slurm)...).Exits(1, `"srun"`, "not found")
	withoutClusterTools(s, strings.Fields("sort in "+kubernetes)...).Exits(1, `"kubectl"`, "not found")
	withoutClusterTools(s, "jobs").Exits(2, "squeue or kubectl")
	withoutClusterTools(s, "cancel", "all").Exits(2, "not the id of a job")
	s.ExpectNames(".", "in", "job.yaml")
}
