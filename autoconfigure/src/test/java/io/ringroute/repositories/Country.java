package io.ringroute.repositories;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import org.springframework.data.domain.Persistable;
import org.springframework.data.relational.core.mapping.Table;

/** Has no key, and so lives on the home shard. */
@Entity
@Table
public class Country implements Persistable<String> {
    @Id
    @org.springframework.data.annotation.Id
    public String id;

    @Override
    public String getId() {
        return id;
    }

    @Override
    public boolean isNew() {
        return true;
    }
}
