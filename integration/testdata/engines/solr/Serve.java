import org.apache.solr.embedded.JettySolrRunner;

/** Runs one Solr node on loopback. Arguments: its home folder, a port. */
public class Serve {
  public static void main(String[] args) throws Exception {
    new JettySolrRunner(args[0], "/solr", Integer.parseInt(args[1])).start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
