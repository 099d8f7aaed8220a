// A node-opcua server on 127.0.0.1 for the tests: node server.js PORT FOLDER
// Each line on standard input is [command, argument] in JSON, and gets one line that begins with "=".

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import ua from "node-opcua";

const [port, folder] = process.argv.slice(2);
const trust = new ua.OPCUACertificateManager({ rootFolder: join(folder, "pki") });
let server, habits, counts;

const namespace = (uri) => server.engine.addressSpace.registerNamespace(uri);
const objects = () => server.engine.addressSpace.rootFolder.objects;

function variable(space, parent, name, more = {}) {
  const described = { browseName: name, nodeId: `s=${name}`, dataType: "Double" };
  return space.addVariable({ ...described, organizedBy: parent, ...more });
}

// History as the habits have it. All else is node-opcua's own.
function withHistoryHabits(read) {
  return async (context, request) => {
    counts.history += 1;
    const refuse = (name) => [new ua.HistoryReadResult({ statusCode: ua.StatusCodes[name] })];
    if (habits.historyCutsOff) {
      for (const channel of server.getChannels()) channel.close();
    }
    while (habits.historyHangs) await sleep(10);
    if (habits.sourceStampsOnly && request.timestampsToReturn !== ua.TimestampsToReturn.Source) {
      return refuse("BadTimestampsToReturnInvalid");
    }
    if (habits.noBounds && request.historyReadDetails.returnBounds) {
      return refuse("BadBoundNotSupported");
    }
    if (request.nodesToRead[0].nodeId.value === "Heat" && habits.heatFailures-- > 0) {
      return refuse("BadResourceUnavailable");
    }
    return read(context, request);
  };
}

function withBrowseHabits(browse) {
  return async (wanted, context) =>
    wanted[0].nodeId.value === "Rack 1" && habits.rackFailures-- > 0
      ? [new ua.BrowseResult({ statusCode: ua.StatusCodes.BadDeviceFailure })]
      : browse(wanted, context);
}

const commands = {
  // It takes two nodes in a read, and two continuation points in a session.
  async start() {
    server = new ua.OPCUAServer({
      port: Number(port),
      host: "127.0.0.1",
      hostname: "127.0.0.1",
      serverCertificateManager: trust,
      userCertificateManager: trust,
      securityPolicies: [ua.SecurityPolicy.Basic256Sha256, ua.SecurityPolicy.Aes256_Sha256_RsaPss],
      securityModes: [ua.MessageSecurityMode.SignAndEncrypt],
      serverCapabilities: {
        maxBrowseContinuationPoints: 2,
        operationLimits: { maxNodesPerRead: 2, maxNodesPerBrowse: 1 },
      },
    });
    await server.initialize();
    const engine = server.engine;
    engine.historyRead = withHistoryHabits(engine.historyRead.bind(engine));
    engine.browseWithAutomaticExpansion = withBrowseHabits(
      engine.browseWithAutomaticExpansion.bind(engine),
    );
    server.on("request", (request) => {
      if (request instanceof ua.ReadRequest) {
        counts.reads += 1;
        counts.widestRead = Math.max(counts.widestRead, request.nodesToRead.length);
      }
    });
    await server.start();
  },
  stop: () => server.shutdown(0),
  trust: (file) => trust.trustCertificate(readFileSync(file)),
  counts: () => counts,

  habits(given) {
    habits = given;
    counts = { history: 0, reads: 0, widestRead: 0, device: 0 };
  },

  // Samples are [source time, value, status]. A variable that is new keeps their history.
  write({ uri, samples }) {
    const space = namespace(uri);
    for (const [name, own] of Object.entries(samples)) {
      let node = space.findNode(`s=${name}`);
      if (!node) {
        node = variable(space, objects(), name);
        space.addressSpace.installHistoricalDataNode(node, { maxOnlineValues: 10000 });
      }
      for (const [time, value, status] of own) {
        const stamp = new Date(1000 * time);
        node.setValueFromSource({ dataType: "Double", value }, ua.StatusCodes[status], stamp);
      }
    }
  },

  // A variable that is fetched from a device whenever the server's copy is too old for a read.
  device({ uri, name }) {
    const refreshFunc = (done) => {
      counts.device += 1;
      const stamps = { sourceTimestamp: new Date(), serverTimestamp: new Date() };
      done(null, new ua.DataValue({ value: { dataType: "Double", value: 7 }, ...stamps }));
    };
    variable(namespace(uri), objects(), name, { value: { refreshFunc } });
  },

  racks({ uri, racks, points }) {
    const space = namespace(uri);
    for (let rack = 0; rack < racks; rack++) {
      const name = `Rack ${rack}`;
      const parent = space.addFolder(objects(), { browseName: name, nodeId: `s=${name}` });
      for (let point = 0; point < points; point++) variable(space, parent, `AI${rack}.${point}`);
    }
  },
};

commands.habits({});
for await (const line of createInterface({ input: process.stdin })) {
  const [command, argument] = JSON.parse(line);
  console.log(`=${JSON.stringify((await commands[command](argument)) ?? null)}`);
}
process.exit();
