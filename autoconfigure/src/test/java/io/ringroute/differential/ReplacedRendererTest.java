package io.ringroute.differential;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.testing.SqlDatabase;
import java.util.List;
import org.hibernate.SessionFactory;
import org.hibernate.SessionFactoryObserver;
import org.hibernate.engine.jdbc.env.spi.JdbcEnvironment;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.junit.jupiter.api.Test;
import org.springframework.test.util.ReflectionTestUtils;

/** The tenant filter wraps Hibernate's writer of SQL. An application in which that wrapper is lost must not start. */
class ReplacedRendererTest {

    /** Does what another library, or another release of Hibernate, might. */
    @SuppressWarnings("serial")
    public static class RestoresTheDialectsRenderer implements SessionFactoryObserver {
        @Override
        public void sessionFactoryCreated(SessionFactory factory) {
            JdbcEnvironment environment =
                    ((SessionFactoryImplementor) factory).getJdbcServices().getJdbcEnvironment();
            ReflectionTestUtils.setField(
                    environment,
                    "sqlAstTranslatorFactory",
                    environment.getDialect().getSqlAstTranslatorFactory());
        }
    }

    @Test
    void theStartStops() {
        assertThatThrownBy(() -> Market.app()
                        .sqlShards(List.of(SqlDatabase.h2(), SqlDatabase.h2()))
                        .with("spring.jpa.properties.hibernate.session_factory_observer="
                                + RestoresTheDialectsRenderer.class.getName())
                        .start()
                        .close())
                .hasStackTraceContaining("The tenant filter failed its self-test");
    }
}
