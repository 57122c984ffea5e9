package io.ringroute.sql.moving.jdbc;

import io.ringroute.PartitionKey;
import java.util.List;
import java.util.Set;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.data.annotation.Id;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.data.repository.ListCrudRepository;

/** An application with one aggregate of three levels. */
@EnableAutoConfiguration
@EnableJdbcRepositories(considerNestedRepositories = true)
public class Kitchen {

    /** The root. */
    @Table
    public record Recipe(@Id String id, @PartitionKey String tenant, List<Step> steps) {}

    /** A child. */
    public record Step(@Id String id, String action, Set<Tool> tools) {}

    /** A grandchild. */
    public record Tool(String name) {}

    /** The repository. */
    public interface Recipes extends ListCrudRepository<Recipe, String> {}
}
