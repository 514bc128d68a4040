package rpc

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"math/big"
	"net"
	"time"

	"github.com/thresh/thresh/internal/rpc/connlimit"
)

// peerName is the name in every certificate. The key alone tells one job from another.
const peerName = "thresh"

// Secure admits only peers that have the token, and encrypts the traffic with them.
func Secure(l net.Listener, token Token) net.Listener {
	return secureListener{connlimit.Listen(l, connlimit.Share()), tlsConfig(token)}
}

type secureListener struct {
	*connlimit.Listener
	config *tls.Config
}

func (l secureListener) Accept() (net.Conn, error) {
	raw, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newBatchedConn(raw.(*connlimit.Conn), l.config), nil
}

// tlsConfig serves both ends. Each derives the same key from the token, signs the same certificate with it, and
// trusts that certificate alone.
func tlsConfig(token Token) *tls.Config {
	if token == (Token{}) {
		token = NewToken()
	}
	seed := must(hkdf.Key(sha256.New, []byte(token.Reveal()), nil, "thresh tls key 1", ed25519.SeedSize))
	key := ed25519.NewKeyFromSeed(seed)

	// Certificates are checked at a fixed moment, so a host's wrong clock cannot shut it out.
	moment := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: peerName},
		DNSNames:     []string{peerName},
		NotBefore:    moment,
		NotAfter:     moment.Add(time.Hour),
		KeyUsage:     x509.KeyUsageDigitalSignature,
		ExtKeyUsage:  []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	trusted := x509.NewCertPool()
	trusted.AddCert(must(x509.ParseCertificate(der)))

	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:                     trusted,
		ClientCAs:                   trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  peerName,
		Time:                        func() time.Time { return moment },
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}

// must is for calls whose arguments are fixed in this file.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// explainHandshake turns a wrong answer into a refusal. No answer, or half of one, may be a peer that is restarting.
func explainHandshake(addr string, err error) error {
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		if bad.UnverifiedCertificates[0].Subject.CommonName == peerName {
			return refusal("wrong token: the job at %s has another", addr)
		}
		return notThresh(addr)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return notThresh(addr)
	}
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		return notThresh(addr)
	}
	return err
}
