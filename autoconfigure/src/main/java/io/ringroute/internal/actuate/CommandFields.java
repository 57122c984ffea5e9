package io.ringroute.internal.actuate;

import io.ringroute.internal.key.KeyText;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Refuses a command with an unknown field. The actuator would drop the field, and the rest would then run. */
public final class CommandFields implements OperationInvokerAdvisor {

    /** Each command's fields, by the last segment of its path. The actuator sees one operation with all of the fields. */
    private static final Map<String, List<String>> FIELDS =
            Map.of("rebalance", List.of("action", "recordsPerSecond"), "recovery", List.of("shard", "unmatched"));

    /** The path's last segment, and Spring Security's token, which may come as a query parameter. */
    private static final List<String> NOT_FIELDS = List.of("section", "_csrf");

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (!endpoint.equals(EndpointId.of("partitions")) || type == OperationType.READ) {
            return invoker;
        }
        return call -> {
            List<String> fields = FIELDS.get(String.valueOf(call.getArguments().get("section")));
            for (String field : call.getArguments().keySet()) {
                if (fields != null && !fields.contains(field) && !NOT_FIELDS.contains(field)) {
                    return refusal("The field " + KeyText.quote(field)
                            + " is unknown, so nothing was done. The fields are " + fields + ".");
                }
            }
            return invoker.invoke(call);
        };
    }

    private static WebEndpointResponse<Object> refusal(String message) {
        return new WebEndpointResponse<>(JsonObject.of("error", message), WebEndpointResponse.STATUS_BAD_REQUEST);
    }
}
