package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/thresh/thresh/internal/cli/printable"
	"github.com/thresh/thresh/internal/cli/shell"
	"github.com/thresh/thresh/internal/driver"
	"github.com/thresh/thresh/internal/plan"
	"github.com/thresh/thresh/internal/storage"
)

const (
	onSlurm      = "slurm"
	onKubernetes = "kubernetes"
)

// clusterFlags is the flags that have a cluster start the job's processes.
type clusterFlags struct {
	cluster                       string
	slurmArgs                     []string
	image, namespace, podTemplate string
	podExecutable                 string
	dryRun, detach, ship          bool
	workerPods                    int // given only to a coordinator in a pod
}

func (c *clusterFlags) registerCluster(f *pflag.FlagSet) {
	f.StringVar(&c.cluster, "cluster", "", "have `slurm|kubernetes` run the job, with --workers")
	f.StringArrayVar(&c.slurmArgs, "slurm-arg", nil, "pass `ARG` to srun, such as --time=60; may be repeated")
	f.BoolVar(&c.detach, "detach", false, "print the job's id, and leave it to the cluster; see thresh attach")
	f.StringVar(&c.image, "image", "", "the container `IMAGE` whose entry point is this program (default: ship it)")
	f.BoolVar(&c.ship, "ship", false, "send this program and its files to the pods, with --image as their base")
	f.StringVar(&c.podExecutable, "pod-executable", "", "ship this program's build for Linux, in `FILE`, in its place")
	f.StringVar(&c.namespace, "namespace", "", "the Kubernetes namespace, `NAME` (default: kubectl's)")
	f.StringVar(&c.podTemplate, "pod-template", "", "a Pod, in `FILE`, with credentials, volumes and resources")
	f.BoolVar(&c.dryRun, "dry-run", false, "print what would be submitted, and submit nothing")
	f.IntVar(&c.workerPods, "worker-pods", 0, "")
	f.Lookup("worker-pods").Hidden = true
}

// journalLasts reports whether a journal could outlive this process. A pod's goes with the pod, unless --state is given.
// To keep one there would only leave data in the bucket, for a resumption that cannot happen.
func (c *clusterFlags) journalLasts(config driver.Config) bool {
	return c.workerPods == 0 || config.State != ""
}

func (j *jobFlags) checkCluster(config driver.Config) error {
	switch {
	case !slices.Contains([]string{"", onSlurm, onKubernetes}, j.cluster):
		return plan.Usagef("--cluster must be slurm or kubernetes, not %q", j.cluster)
	case j.cluster == "" && j.dryRun:
		return plan.Usagef("--dry-run needs --cluster")
	case j.cluster != onSlurm && j.slurmArgs != nil:
		return plan.Usagef("--slurm-arg needs --cluster slurm")
	case j.cluster != onKubernetes && cmp.Or(j.image, j.namespace, j.podTemplate) != "":
		return plan.Usagef("--image, --namespace and --pod-template need --cluster kubernetes")
	case j.cluster != onKubernetes && (j.ship || j.podExecutable != ""):
		return plan.Usagef("--ship and --pod-executable need --cluster kubernetes")
	case j.cluster == "" && j.detach:
		return plan.Usagef("--detach needs --cluster")
	case j.cluster != "" && j.workers == 0:
		return plan.Usagef("--cluster needs --workers")
	case slices.ContainsFunc(j.slurmArgs, func(arg string) bool { return !strings.HasPrefix(arg, "-") }):
		return plan.Usagef("each --slurm-arg must be one whole option of srun, such as --slurm-arg=--partition=long")
	case slices.ContainsFunc(j.slurmArgs, func(arg string) bool { return strings.HasPrefix(arg, "--bcast=") && !strings.HasSuffix(arg, "/") }):
		return plan.Usagef("--bcast must name a folder, with a slash at its end, so that each worker gets a copy of its own")
	case j.detach && config.Output == "":
		return plan.Usagef("--detach needs -o: nothing would read the result")
	case j.detach && slices.ContainsFunc(config.Inputs, storage.IsStream):
		return plan.Usagef("--detach cannot read stdin or a pipe: the job does not run here")
	case j.cluster != onKubernetes:
		return nil
	case config.Output == "" && j.caller == nil:
		return plan.Usagef("--cluster kubernetes needs -o: a pod's log would mix the result with its messages")
	case config.Output == "" && !storage.IsURL(config.Shuffle):
		return plan.Usagef("on Kubernetes, a result comes back by way of a bucket: add the flag --shuffle=s3://BUCKET/PREFIX, or write it out")
	case slices.ContainsFunc(config.Inputs, storage.IsStream):
		return plan.Usagef("--cluster kubernetes cannot read stdin or a pipe: the job does not run here")
	case config.Resume && config.State == "":
		return plan.Usagef("--resume with --cluster kubernetes needs --state, in a bucket or on a volume that outlives the pod")
	case j.listen != "" || j.tokenFile != "":
		return plan.Usagef("--cluster kubernetes makes its own address and secret: leave out --listen and --token-file")
	}
	return nil
}

// title tells a job from the user's others.
func title(config driver.Config) string {
	if config.Output == "" {
		return config.Name
	}
	return printable.Line(config.Name + " -o " + config.Output)
}

// sayDetached prints a job's id, for a script, and tells a person what it is good for.
func (j *jobFlags) sayDetached(id string) error {
	if !j.quiet {
		fmt.Fprintf(os.Stderr, "The job goes on by itself.\n  To follow it: thresh attach %[1]s\n  To stop it:   thresh cancel %[1]s\n", id+j.namespaceFlag())
	}
	_, err := fmt.Println(id)
	return err
}

func (c *clusterFlags) namespaceFlag() string {
	if c.namespace == "" {
		return ""
	}
	return " " + shell.Join([]string{"--namespace=" + c.namespace})
}

const detachHint = "the job stops if this command does, or its terminal hangs up; with --detach it would go on"
