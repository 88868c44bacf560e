import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.apache.solr.embedded.JettySolrRunner;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** Runs one Solr node on loopback. Arguments: its home folder, a port, and "cloud" for SolrCloud. */
public class Serve {
  public static void main(String[] args) throws Exception {
    Path home = Path.of(args[0]);
    boolean cloud = args.length > 2;
    if (cloud) {
      var data = home.resolve("zookeeper").toFile();
      var zookeeper = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 100);
      zookeeper.startup(new ZooKeeperServer(data, data, 2000));
      System.setProperty("zkHost", "127.0.0.1:" + zookeeper.getLocalPort());
      System.setProperty("hostPort", args[1]);
      System.setProperty("solr.default.confdir", home.resolve("pages/conf").toString());
      home.resolve("pages/core.properties").toFile().delete();
    }
    new JettySolrRunner(args[0], "/solr", Integer.parseInt(args[1])).start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
