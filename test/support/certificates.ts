import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** Writes a self-signed certificate for loopback, good for a day. It serves as its own authority. */
export function makeCertificate(
  folder: string,
  name: string,
  names = 'DNS:localhost,IP:127.0.0.1',
): { certFile: string; keyFile: string } {
  const [certFile, keyFile] = [join(folder, `${name}.pem`), join(folder, `${name}-key.pem`)];
  const request = `req -x509 -newkey rsa:2048 -nodes -days 1 -addext subjectAltName=${names}`;
  execFileSync('openssl', [...request.split(' '), '-subj', `/CN=${name}`, '-out', certFile, '-keyout', keyFile], {
    stdio: 'pipe',
  });
  return { certFile, keyFile };
}
