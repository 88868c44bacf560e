import java.util.List;
import java.util.Map;
import org.opensearch.common.settings.Settings;
import org.opensearch.node.InternalSettingsPreparer;
import org.opensearch.node.Node;
import org.opensearch.transport.Netty4Plugin;

/** Runs one OpenSearch node on loopback. Arguments: a folder, a port. */
public class Serve extends Node {
  Serve(Settings settings) {
    super(InternalSettingsPreparer.prepareEnvironment(settings, Map.of(), null, () -> "test"), List.of(Netty4Plugin.class), true);
  }

  public static void main(String[] args) throws Exception {
    new Serve(Settings.builder()
        .put("path.home", args[0]).put("network.host", "127.0.0.1").put("http.port", args[1]).put("transport.port", "0")
        .put("discovery.type", "single-node").put("cluster.routing.allocation.disk.threshold_enabled", false).build()).start();
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
