package io.ringroute.internal.actuate;

import io.ringroute.internal.key.KeyText;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameter;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;

/** Refuses a command with an unknown field. The actuator would drop the field, and the rest would then run. */
public final class CommandFields implements OperationInvokerAdvisor {

    /** Spring Security takes its token as a query parameter too. */
    private static final String CSRF_TOKEN = "_csrf";

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (!endpoint.equals(EndpointId.of("partitions")) || type == OperationType.READ) {
            return invoker;
        }
        List<String> known = parameters.stream().map(OperationParameter::getName).toList();
        // The first parameter is the last segment of the path.
        List<String> fields = known.subList(1, known.size());
        return call -> {
            for (String field : call.getArguments().keySet()) {
                if (!known.contains(field) && !field.equals(CSRF_TOKEN)) {
                    return refusal("The field " + KeyText.quote(field) + " is unknown, so nothing was done. The fields are " + fields + ".");
                }
            }
            return invoker.invoke(call);
        };
    }

    private static WebEndpointResponse<Object> refusal(String message) {
        return new WebEndpointResponse<>(JsonObject.of("error", message), WebEndpointResponse.STATUS_BAD_REQUEST);
    }
}
