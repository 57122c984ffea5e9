package io.ringroute.internal.rebalance.store;

import java.util.Collection;

/** A rebalance cannot do what was asked until the operator has mended something. */
public final class Refusal extends RuntimeException {

    private static final long serialVersionUID = 1L;

    public Refusal(String message) {
        super(message);
    }

    public static void ifAny(Collection<String> obstacles) {
        if (!obstacles.isEmpty()) {
            throw new Refusal(String.join(" ", obstacles));
        }
    }
}
