package io.ringroute.internal.actuate;

import io.ringroute.RoutingException;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;

/** {@code /actuator/partitions} and the routes under it. */
@WebEndpoint(id = "partitions", defaultAccess = Access.READ_ONLY)
public final class PartitionsEndpoint {

    private final TopologyView topology;

    public PartitionsEndpoint(TopologyView topology) {
        this.topology = topology;
    }

    @ReadOperation
    public Map<String, Object> overview() {
        return topology.overview();
    }

    @ReadOperation
    public WebEndpointResponse<Map<String, Object>> section(
            @Selector String section, @Nullable String key, @Nullable String split) {
        try {
            return switch (section) {
                case "ring" -> new WebEndpointResponse<>(topology.ring());
                case "locate" -> new WebEndpointResponse<>(topology.locate(key, split));
                default -> new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND);
            };
        } catch (IllegalArgumentException | RoutingException bad) {
            return new WebEndpointResponse<>(
                    Fields.of("error", bad.getMessage()), WebEndpointResponse.STATUS_BAD_REQUEST);
        }
    }
}
