// Package kubernetes runs a whole job in a Kubernetes cluster, through kubectl: the coordinator is one Job, behind a
// Service, the workers are a ReplicaSet, and the token is a Secret. This process only submits, follows and cleans up.
//
// ship.go takes a local program to the pods, and detach.go has what lets a job outlive this process.
package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/thresh/thresh/internal/storage"
	"github.com/thresh/thresh/internal/storage/remote"
)

// Listen is the address that Job.Coordinator must tell the coordinator to listen on.
const Listen = ":7077"

// Job describes what to run. Arguments go to the image's entry point, or else to the program that is shipped.
type Job struct {
	Name        string // its id, and the name of the Secret, the Service and the coordinator's Job; the prefix of every other
	Image       string
	Namespace   string // empty for kubectl's current one
	Template    Template
	Workers     int
	Coordinator []string
	Worker      func(coordinator string) []string
	Bundle      *Bundle // nil if the image has the program
	Program     string  // describes the one that the image should have; empty if that is not to be checked
	Detach      bool

	// The pods' environment variables. One that the template sets overrules Env, but not Secrets.
	Env, Secrets map[string]string

	Title, Output string     // for whoever looks at the job later
	Files         storage.FS // has the output, if that can be seen from here
	Stderr        io.Writer  // gets the coordinator's output, a line at a time, and news of the pods
	Quiet         bool       // no news but of trouble
}

// run is one submission of a Job, or a look at one.
type run struct {
	Job
	created          []string        // as KIND/NAME
	attached         bool            // another process has submitted it, so this one must not give it up
	kept             map[string]bool // the pods that have been given to the record
	failedDeliveries int
}

// DryRun writes the objects that Run would create. It leaves out the secrets, and what only the cluster can supply:
// the owner's id, and the Service's IP address, for which its name stands.
func DryRun(w io.Writer, job Job) error {
	r := &run{Job: job}
	r.Secrets = maps.Clone(r.Secrets)
	for name := range r.Secrets {
		r.Secrets[name] = ""
	}
	objects := []object{r.secret(), r.service(), r.coordinatorJob(), r.workerSet(r.Name)}
	if r.Detach {
		objects = append(objects, r.record())
	}
	for _, o := range objects {
		text, err := yaml.Marshal(o)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// Run submits the job, follows it, deletes all that it created, and returns the coordinator's exit code.
// An error means that the coordinator did not get to its end. A job that is to be detached is left once it has started.
func Run(ctx context.Context, job Job) (exitCode int, err error) {
	r := &run{Job: job}
	if err = r.upload(ctx); err == nil {
		err = r.submit(ctx)
	}
	if err == nil {
		exitCode, err = r.follow(ctx)
	}
	if r.Detach && exitCode == 0 && err == nil {
		return 0, nil
	}
	// The job's outcome stands even if this fails.
	if failure := r.cleanUp(context.WithoutCancel(ctx), err != nil); failure != nil {
		r.say("could not delete %s: %v", strings.Join(r.created, " "), failure)
	}
	if err != nil && ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return exitCode, err
}

// submit makes the coordinator's Job the owner of everything else, so that its time to live clears the lot if this
// process is killed. The Secret cannot have its owner from the start, because the coordinator's pod needs it.
func (r *run) submit(ctx context.Context) error {
	secret, err := r.create(ctx, r.secret())
	if err != nil {
		return err
	}
	// The user may switch kubectl to another namespace while the job runs.
	r.Namespace = secret.Metadata.Namespace
	coordinator, err := r.create(ctx, r.coordinatorJob())
	if err != nil {
		return err
	}
	owners := []object{ownerReference(r.Name, coordinator.Metadata.UID)}
	owned := func(o object) object {
		child(o, "metadata")["ownerReferences"] = owners
		return o
	}
	service, err := r.create(ctx, owned(r.service()))
	if err != nil {
		return err
	}
	if _, err = r.create(ctx, owned(r.workerSet(service.Spec.ClusterIP))); err != nil && ctx.Err() == nil {
		refused := err // the user may have the right to make only Jobs
		if _, err = r.create(ctx, owned(r.workerJob(service.Spec.ClusterIP))); err == nil && !r.Quiet {
			r.say("the workers are a Job, which is slow to replace them after many evictions: %v", refused)
		}
	}
	if err == nil && r.Detach {
		_, err = r.create(ctx, r.record())
	}
	if err != nil {
		return err
	}
	patch, err := json.Marshal(owned(object{}))
	if err != nil {
		return err
	}
	_, err = r.kubectl(ctx, nil, "patch", "secret/"+r.Name, "--type=merge", "--patch="+string(patch))
	return err
}

func (r *run) create(ctx context.Context, o object) (resource, error) {
	manifest, err := json.Marshal(o)
	if err != nil {
		return resource{}, err
	}
	name := strings.ToLower(fmt.Sprintf("%s/%s", o["kind"], child(o, "metadata")["name"]))
	var answer []byte
	for failures := 1; ; failures++ {
		// Cutting the request short would leave it open whether there is something to delete.
		answer, err = r.kubectl(context.WithoutCancel(ctx), bytes.NewReader(manifest), "create", "--filename=-", "--output=json")
		if err == nil || !quotaConflict.MatchString(err.Error()) || failures == remote.MaxAttempts || remote.Sleep(ctx, remote.Backoff(failures)) != nil {
			break
		}
	}
	if err != nil {
		return resource{}, fmt.Errorf("creating %s: %w", name, err)
	}
	r.created = append(r.created, name)
	var created resource
	return created, errors.Join(json.Unmarshal(answer, &created), ctx.Err())
}

// cleanUp returns once the pods too are gone. cutShort says that the coordinator has not come to its own end.
func (r *run) cleanUp(ctx context.Context, cutShort bool) error {
	if r.Bundle != nil && (cutShort || storage.IsURL(r.Bundle.Path)) {
		r.removeBundle(ctx, r.Bundle.Path)
	}
	if len(r.created) == 0 {
		return nil
	}
	_, err := r.kubectl(ctx, nil, slices.Concat([]string{"delete", "--cascade=foreground", "--ignore-not-found"}, r.created)...)
	return err
}

func (r *run) say(format string, args ...any) {
	fmt.Fprintf(r.Stderr, "kubernetes: "+format+"\n", args...)
}
