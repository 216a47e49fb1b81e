// An HTTPS receiver that renegotiates TLS 1.2 before it responds, as IIS does.
// Go's TLS server cannot renegotiate. Prints its port, and exits when stdin closes.
import { createServer } from "node:https";
import tls from "node:tls";

tls.CLIENT_RENEG_LIMIT = Infinity; // Node.js counts the renegotiations that it starts itself

const { TLS_CERTIFICATE: cert, TLS_KEY: key } = process.env;
const server = createServer({ cert, key, maxVersion: "TLSv1.2" }, (request, response) => {
  request.resume().on("end", () => {
    request.socket.renegotiate({ requestCert: true, rejectUnauthorized: false }, (error) => {
      response.end(error ? error.message : "renegotiated");
    });
  });
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.resume().on("end", () => process.exit());
