// Kills Redis after a write, and reads it back. $APPENDFSYNC chooses when Redis syncs its log.
package example

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

func ask(dir string, words ...string) string {
	client := exec.Command("redis-cli", append([]string{"-s", "socket"}, words...)...)
	client.Dir = dir
	answer, _ := client.Output()
	return strings.TrimSpace(string(answer))
}

func countAndKill(t *testing.T, dir string) string {
	policy, isSet := os.LookupEnv("APPENDFSYNC")
	if !isSet {
		policy = "always"
	}
	server := exec.Command("redis-server", "--port", "0", "--unixsocket", "socket",
		"--appendonly", "yes", "--appendfsync", policy)
	server.Dir = dir
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	defer server.Wait()
	defer server.Process.Kill()
	for end := time.Now().Add(10 * time.Second); ask(dir, "ping") != "PONG"; {
		if time.Now().After(end) {
			t.Fatal("Redis does not start")
		}
	}
	return ask(dir, "incr", "counter")
}

func TestAWriteOutlivesAKill(t *testing.T) {
	dir := t.TempDir()
	for count := 1; count <= 20; count++ {
		if got := countAndKill(t, dir); got != strconv.Itoa(count) {
			t.Fatalf("the counter is %s, and should be %d", got, count)
		}
	}
}
