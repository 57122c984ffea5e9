package io.ringroute.sample.demo;

import org.springframework.boot.SpringApplication;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.Environment;

/** In the grow profile, first runs the store once on three shards, so that the fourth joins shards that hold data. */
public record EarlierDeployment(Class<?> application)
        implements ApplicationContextInitializer<ConfigurableApplicationContext> {

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        Environment environment = context.getEnvironment();
        if (environment.matchesProfiles("grow")) {
            SpringApplication.run(
                            application,
                            "--spring.profiles.active=embedded",
                            "--spring.main.web-application-type=none",
                            "--spring.main.banner-mode=off",
                            "--demo.mongodb=" + environment.getRequiredProperty("demo.mongodb"))
                    .close();
        }
    }
}
