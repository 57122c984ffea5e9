package io.ringroute.internal.actuate;

import io.ringroute.RoutingException;
import io.ringroute.ShardUnavailableException;
import io.ringroute.internal.insight.advisor.Advisor;
import io.ringroute.internal.insight.advisor.StoredSize;
import io.ringroute.internal.insight.load.HotSpots;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.rebalance.store.Refusal;
import io.ringroute.internal.topology.Secrets;
import java.util.Map;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;

/** {@code /actuator/partitions} and the routes under it. */
@WebEndpoint(id = "partitions", defaultAccess = Access.READ_ONLY)
public record PartitionsEndpoint(
        TopologyView topology,
        HotSpots hotSpots,
        StoredSize size,
        Advisor advisor,
        RebalanceView rebalance,
        RecoveryView recovery) {

    private static final int STATUS_CONFLICT = 409;

    @ReadOperation
    public Map<String, Object> overview() {
        return topology.overview();
    }

    /** For a caller that prefers HTML. One that accepts anything gets the overview. */
    @ReadOperation(produces = "text/html")
    public String page() {
        return Page.assemble();
    }

    /** The actuator has one operation for all routes of this depth, so it takes the parameters of each, as text. */
    @ReadOperation
    public WebEndpointResponse<Object> section(
            @Selector String section,
            @Nullable String key,
            @Nullable String split,
            @Nullable String entity,
            @Nullable String store,
            @Nullable String time,
            @Nullable String shards,
            @Nullable String sample) {
        return respond(() -> switch (section) {
            case "ring" -> topology.ring();
            case "locate" -> topology.locate(key, split);
            case "rebalance" -> rebalance.report();
            case "verify" -> rebalance.verify();
            case "recovery" -> recovery.report();
            case "hot" -> hotSpots.report();
            case "size" -> size.report(entity, store);
            case "advice" -> advisor.advise(new Advisor.Question(entity, store, key, split, time, shards, sample));
            default -> null;
        });
    }

    /** Not served until the endpoint's access is raised. */
    @WriteOperation
    public WebEndpointResponse<Object> command(
            @Selector String section,
            @Nullable String action,
            @Nullable String recordsPerSecond,
            @Nullable String shard,
            @Nullable String unmatched) {
        return respond(() -> switch (section) {
            case "rebalance" -> rebalance.command(action, recordsPerSecond);
            case "recovery" -> recovery.command(shard, unmatched);
            default -> null;
        });
    }

    private static WebEndpointResponse<Object> respond(Supplier<@Nullable Object> route) {
        try {
            Object body = route.get();
            return body == null
                    ? new WebEndpointResponse<>(WebEndpointResponse.STATUS_NOT_FOUND)
                    : new WebEndpointResponse<>(body);
        } catch (ShardUnavailableException down) {
            return error(down, WebEndpointResponse.STATUS_SERVICE_UNAVAILABLE);
        } catch (Refusal | SetupException refusal) {
            return error(refusal, STATUS_CONFLICT);
        } catch (RejectedExecutionException busy) {
            return error(busy, WebEndpointResponse.STATUS_TOO_MANY_REQUESTS);
        } catch (IllegalArgumentException | RoutingException bad) {
            return error(bad, WebEndpointResponse.STATUS_BAD_REQUEST);
        }
    }

    private static WebEndpointResponse<Object> error(RuntimeException failure, int status) {
        return new WebEndpointResponse<>(JsonObject.of("error", Secrets.describe(failure)), status);
    }
}
