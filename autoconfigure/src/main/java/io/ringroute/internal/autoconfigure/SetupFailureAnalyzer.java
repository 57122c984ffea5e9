package io.ringroute.internal.autoconfigure;

import io.ringroute.internal.key.SetupException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;
import org.springframework.core.annotation.Order;

/** Shows a set-up mistake as its cause and remedy. It comes before Boot's analyzers, which would print property values. */
@Order(-100)
final class SetupFailureAnalyzer extends AbstractFailureAnalyzer<SetupException> {

    @Override
    protected FailureAnalysis analyze(Throwable rootFailure, SetupException cause) {
        return new FailureAnalysis(cause.problem(), cause.remedy(), cause);
    }
}
