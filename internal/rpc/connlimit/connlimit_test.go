package connlimit

import (
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener that always has another connection.
type pipes struct{ net.Listener }

func (pipes) Accept() (net.Conn, error) {
	conn, _ := net.Pipe()
	return conn, nil
}

func isClosed(conn net.Conn) bool { return errors.Is(conn.SetDeadline(time.Time{}), io.ErrClosedPipe) }

func TestOldestStrangerMakesRoomAfterItsGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, started := Listen(pipes{}, 2), time.Now()
		accept := func() *Conn {
			conn, err := l.Accept()
			if err != nil {
				t.Fatal(err)
			}
			return conn.(*Conn)
		}
		admitted := accept()
		admitted.Admit()
		slow, idle := accept(), accept()
		time.AfterFunc(grace/2, slow.Admit)
		later := accept()
		if waited := time.Since(started); waited != grace/2 || isClosed(idle) {
			t.Errorf("an admission made room after %s; the idle one is closed: %v", waited, isClosed(idle))
		}
		accept()
		if waited := time.Since(started); waited != grace || !isClosed(idle) {
			t.Errorf("after %s, the idle one is closed: %v", waited, isClosed(idle))
		}
		if isClosed(admitted) || isClosed(slow) || isClosed(later) {
			t.Error("more was closed than the oldest stranger")
		}
	})
}
