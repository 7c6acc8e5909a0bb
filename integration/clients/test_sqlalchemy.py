"""SQLAlchemy over PyMySQL: its DDL, its reflection and its ORM. Any warning is a failure."""

import warnings
from datetime import date, datetime
from decimal import Decimal

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import insert
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from cluster import PORTS, ClusterTest


class Base(DeclarativeBase):
    pass


class Account(Base):
    __tablename__ = "accounts"
    __table_args__ = (
        sa.Index("by_joining", "joined", "active"),
        sa.CheckConstraint("balance >= 0", name="solvent"),
        {"comment": "who may log in", "mysql_engine": "InnoDB"},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(sa.String(40), unique=True, comment="it's unique")
    balance: Mapped[Decimal] = mapped_column(sa.Numeric(10, 2), server_default="0")
    active: Mapped[bool] = mapped_column(default=True)
    joined: Mapped[date | None]
    seen: Mapped[datetime] = mapped_column(server_default=sa.func.now())
    settings: Mapped[dict | None] = mapped_column(sa.JSON)
    picture: Mapped[bytes | None]


class SQLAlchemy(ClusterTest):
    def setUp(self) -> None:
        self.enterContext(warnings.catch_warnings(action="error"))
        url = sa.URL.create("mysql+pymysql", "root@test", None, "127.0.0.1", PORTS[0], "test")
        self.engine = sa.create_engine(url, pool_pre_ping=True)
        self.addCleanup(self.engine.dispose)
        Base.metadata.create_all(self.engine)
        self.addCleanup(Base.metadata.drop_all, self.engine)

    def test_a_table_reflects_as_it_was_declared(self) -> None:
        Base.metadata.create_all(self.engine)
        inspector = sa.inspect(self.engine)
        self.assertIn("test", inspector.get_schema_names())
        self.assertEqual(inspector.get_table_names(), ["accounts"])
        self.assertFalse(inspector.has_table("absent"))

        table = sa.Table("accounts", sa.MetaData(), autoload_with=self.engine)
        self.assertEqual(
            [(column.name, str(column.type), column.nullable) for column in table.columns],
            [
                ("id", "INTEGER", False),
                ("name", "VARCHAR(40)", False),
                ("balance", "DECIMAL(10, 2)", False),
                ("active", "TINYINT", False),
                ("joined", "DATE", True),
                ("seen", "DATETIME", False),
                ("settings", "JSON", True),
                ("picture", "BLOB", True),
            ],
        )
        self.assertIs(table.autoincrement_column, table.c.id)
        self.assertEqual((table.comment, table.c.name.comment), ("who may log in", "it's unique"))
        self.assertEqual(str(table.c.balance.server_default.arg), "'0.00'")
        self.assertEqual(
            {(index.name, index.unique, *index.columns.keys()) for index in table.indexes},
            {("by_joining", False, "joined", "active"), ("name", True, "name")},
        )
        checks = inspector.get_check_constraints("accounts")
        self.assertEqual(checks, [{"name": "solvent", "sqltext": "balance >= 0"}])

    def test_a_table_with_a_ttl_and_partitions_reflects(self) -> None:
        with self.engine.begin() as connection:
            connection.exec_driver_sql(
                "CREATE TABLE visits (app INT, id INT, at TIMESTAMP(3), PRIMARY KEY (app, id))"
                " TTL (at + INTERVAL 1 DAY) PARTITION BY KEY (app) PARTITIONS 3"
            )
        table = sa.Table("visits", sa.MetaData(), autoload_with=self.engine)
        self.addCleanup(table.drop, self.engine)
        self.assertEqual(
            (table.primary_key.columns.keys(), table.c.at.type.fsp), (["app", "id"], 3)
        )

    def test_objects_are_created_read_updated_and_deleted(self) -> None:
        settings, picture = {"theme": "dårk", "sizes": [1, 2.5, None]}, bytes(range(256))
        with Session(self.engine) as session:
            ada = Account(name="Ada", joined=date(2024, 2, 29), settings=settings, picture=picture)
            session.add_all([ada, Account(name="Bo", active=False), Account(name="Cy")])
            session.commit()
            self.assertEqual(
                (ada.id, ada.balance, ada.active, ada.joined, ada.settings, ada.picture),
                (1, Decimal("0.00"), True, date(2024, 2, 29), settings, picture),
            )
            self.assertIsInstance(ada.seen, datetime)

            ada.balance += Decimal("12.34")
            session.delete(session.get_one(Account, 3))
            upsert = insert(Account).values(name="BO", balance=5)
            session.execute(upsert.on_duplicate_key_update(balance=upsert.inserted.balance))
            session.commit()

        with Session(self.engine) as session:
            found = session.scalars(sa.select(Account).order_by(Account.name.desc()).limit(5))
            self.assertEqual(
                [(account.name, account.balance) for account in found],
                [("Bo", Decimal("5.00")), ("Ada", Decimal("12.34"))],
            )
            active = sa.select(sa.func.count()).select_from(Account).where(Account.active)
            self.assertEqual(session.scalar(active), 1)

    def test_a_duplicate_is_an_integrity_error_and_the_session_goes_on(self) -> None:
        with Session(self.engine) as session:
            session.add(Account(name="Ada"))
            session.commit()
            session.add(Account(name="ADA"))
            self.assertRaises(sa.exc.IntegrityError, session.commit)
            session.rollback()
            self.assertEqual(session.scalars(sa.select(Account.name)).all(), ["Ada"])
