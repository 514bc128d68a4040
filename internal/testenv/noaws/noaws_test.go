package noaws

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

func TestSDKFindsOnlyTheTestSettings(t *testing.T) {
	settings, err := config.LoadDefaultConfig(t.Context())
	if err != nil || aws.ToString(settings.BaseEndpoint) != nowhere {
		t.Fatalf("got the endpoint %q, and %v", aws.ToString(settings.BaseEndpoint), err)
	}
	env, err := config.NewEnvConfig()
	if err != nil || env.Credentials.AccessKeyID != User {
		t.Errorf("got other credentials, or %v", err)
	}
}

func TestEveryTestThatCanReachS3ImportsThis(t *testing.T) {
	const module = "github.com/thresh/thresh"
	listed, err := exec.Command("go", "list", "-test", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	linking, running := 0, 0
	for line := range strings.Lines(string(listed)) {
		packages := strings.Fields(line)
		test := packages[0]
		switch {
		case !strings.HasSuffix(test, ".test"):
			continue
		case strings.HasPrefix(test, module+"/e2e/") || test == module+"/bench.test":
			running++
		case slices.Contains(packages, module+"/internal/storage/s3"):
			linking++
		default:
			continue
		}
		if !slices.Contains(packages, module+"/internal/testenv/noaws") {
			t.Errorf("%s must import noaws", test)
		}
	}
	if linking == 0 || running < 2 {
		t.Errorf("found only %d tests that link S3, and %d that run thresh", linking, running)
	}
}
