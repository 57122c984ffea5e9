package io.ringroute.internal.mongodb.driver;

import io.ringroute.internal.mongodb.proxy.Invocation;
import io.ringroute.internal.mongodb.request.Request;
import io.ringroute.internal.mongodb.routing.MongoRouter;
import org.jspecify.annotations.Nullable;

/** Carries out requests for one of the two drivers. */
interface Runner {

    MongoRouter router();

    /** Gives what the driver's method would return: a result, or a publisher of it. */
    @Nullable
    Object call(Request request);

    /** Handles a method of an iterable or publisher that is not a modifier. */
    @Nullable
    Object finish(Request request, Invocation terminal);

    /** Whether the type is one whose modifiers are collected until the results are asked for. */
    boolean isChain(Class<?> type);
}
