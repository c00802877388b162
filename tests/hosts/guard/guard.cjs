// Loaded into a host under test: it may reach the test's own servers, and any other attempt is stopped and noted.

const fs = require("node:fs");
const net = require("node:net");

const { GUARD_LOG, GUARD_PORTS } = process.env;
const connect = net.Socket.prototype.connect;

net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const { host, port, path } = typeof first === "object" ? first : { port: first, host: second };
  if (host === "127.0.0.1" && GUARD_PORTS.split(",").includes(String(port))) return connect.apply(this, given);
  fs.appendFileSync(GUARD_LOG, `${path ?? `${host}:${port}`}\n`);
  process.nextTick(() => this.destroy(new Error("That is not one of the test's servers.")));
  return this;
};
