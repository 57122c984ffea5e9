package io.ringroute.benchmarks.startup;

import com.zaxxer.hikari.HikariDataSource;
import io.ringroute.Partitions;
import io.ringroute.benchmarks.shop.ShardingSphere;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.AbstractBeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;

/** An application that starts, queries each of four shards, and prints how long that took since the JVM began. */
@EnableAutoConfiguration
public class Starter {

    static final String READY = "Ready after ms: ";

    /** The arguments are the way, then for each shard its URL and one of its tenants. */
    public static void main(String[] arguments) {
        Way way = Way.valueOf(arguments[0]);
        Map<String, String> urls = new LinkedHashMap<>();
        List<String> tenants = new ArrayList<>();
        for (int i = 1; i < arguments.length; i += 2) {
            urls.put("s" + urls.size(), arguments[i] + "?user=postgres");
            tenants.add(arguments[i + 1]);
        }
        SpringApplication application = new SpringApplication(Starter.class);
        Map<String, Object> settings = new HashMap<>();
        if (way == Way.RINGROUTE) {
            urls.forEach((shard, url) -> settings.put("ringroute.shards." + shard + ".jdbc.url", url));
        } else {
            application.addInitializers((GenericApplicationContext context) -> {
                if (way == Way.SHARDINGSPHERE) {
                    context.registerBean("all", DataSource.class, () -> shardingSphere(urls));
                } else {
                    urls.forEach((shard, url) -> context.registerBean(shard, DataSource.class, () -> pool(url)));
                }
                if (way == Way.PRIMARY) {
                    context.getBeanDefinition("s0").setPrimary(true);
                }
                if (way == Way.MONGODB || way == Way.PRIMARY) {
                    context.addBeanFactoryPostProcessor(Starter::keepMongoIdle);
                }
            });
        }
        application.setDefaultProperties(settings);
        ApplicationContext context = application.run();
        for (int id = 0; id < tenants.size(); id++) {
            read(context, way, tenants.get(id), id);
        }
        System.out.println(READY + ManagementFactory.getRuntimeMXBean().getUptime());
        Runtime.getRuntime().halt(0);
    }

    /** As Ringroute does where nothing uses MongoDB. */
    private static void keepMongoIdle(ConfigurableListableBeanFactory beans) {
        ((BeanDefinitionRegistry) beans).removeBeanDefinition("mongoHealthContributor");
        for (String name : beans.getBeanDefinitionNames()) {
            BeanDefinition bean = beans.getBeanDefinition(name);
            if (String.valueOf(bean.getBeanClassName()).contains("mongodb")
                    || String.valueOf(bean.getResourceDescription()).contains("mongodb")) {
                bean.setLazyInit(true);
            }
        }
        ((AbstractBeanDefinition) beans.getBeanDefinition("mongo")).setInstanceSupplier(() -> {
            throw new IllegalStateException("This application must open no MongoDB client.");
        });
    }

    private static void read(ApplicationContext context, Way way, String tenant, int id) {
        List<DataSource> sources =
                List.copyOf(context.getBeansOfType(DataSource.class).values());
        JdbcTemplate jdbc = new JdbcTemplate(sources.get(id % sources.size()));
        Runnable query = () -> jdbc.queryForList("select amount from item where tenant = ?", tenant);
        if (way == Way.RINGROUTE) {
            context.getBean(Partitions.class).run(tenant, query);
        } else {
            query.run();
        }
    }

    private static DataSource shardingSphere(Map<String, String> urls) {
        Map<String, DataSource> pools = new LinkedHashMap<>();
        urls.forEach((shard, url) -> pools.put(shard, pool(url)));
        return ShardingSphere.over(pools);
    }

    private static DataSource pool(String url) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(url);
        pool.setUsername("postgres");
        return pool;
    }
}
